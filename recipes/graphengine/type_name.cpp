// Declared by hand, since MindSpore's wheels have no headers. The result is a std::string, so this
// also proves that the package gives the right _GLIBCXX_USE_CXX11_ABI.
#include <cstdio>
#include <string>

namespace ge {
enum DataType { DT_FLOAT };
struct TypeUtils {
  static std::string DataTypeToSerialString(DataType);
};
}

int main() { std::puts(ge::TypeUtils::DataTypeToSerialString(ge::DT_FLOAT).c_str()); }
