/* Opens libraries in order, then calls a function of the last one.
 * Arguments: a function or "-", "int" or "str", then the libraries. */
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
static void *open_library(const char *path) {
    void *library = LoadLibraryExA(path, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    /* Wine has already named any missing import, on the line that should stay last. */
    if (!library && GetLastError() != ERROR_MOD_NOT_FOUND)
        fprintf(stderr, "LoadLibrary failed with error %lu\n", GetLastError());
    return library;
}
#define find_symbol(library, name) (void *)GetProcAddress(library, name)
#else
#include <dlfcn.h>
static void *open_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!library) fprintf(stderr, "%s\n", dlerror());
    return library;
}
#define find_symbol dlsym
#endif

int main(int argc, char **argv) {
    void *library = NULL;
    for (int i = 3; i < argc; i++)
        if (!(library = open_library(argv[i]))) return 1;
    if (!strcmp(argv[1], "-")) {
        printf("\nreturned loaded\n");
        return 0;
    }
    void *function = find_symbol(library, argv[1]);
    if (!function) {
        fprintf(stderr, "it has no function %s\n", argv[1]);
        return 1;
    }
    if (!strcmp(argv[2], "str"))
        printf("\nreturned %s\n", ((const char *(*)(void))function)());
    else
        printf("\nreturned %d\n", ((int (*)(void))function)());
    return 0;
}
