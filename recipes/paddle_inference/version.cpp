// Declared by hand, since FastDeploy's wheel has no headers.
#include <cstdio>
#include <string>

namespace paddle {
std::string get_version();
}

int main() { std::puts(paddle::get_version().c_str()); }
