/* Opens libraries in order, then calls a function of the last one.
 * Arguments: a function or "-", "int" or "str", then the libraries. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = NULL;
    for (int i = 3; i < argc; i++)
        if (!(library = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL))) {
            fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
    if (!strcmp(argv[1], "-")) {
        printf("\nreturned loaded\n");
        return 0;
    }
    void *function = dlsym(library, argv[1]);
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
