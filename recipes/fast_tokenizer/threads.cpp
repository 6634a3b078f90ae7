// Declared by hand, since the copy in published wheels has no headers.
#include <cstdio>

namespace paddlenlp { namespace fast_tokenizer { namespace core {
void SetThreadNum(int);
int GetThreadNum();
}}}

int main() {
  paddlenlp::fast_tokenizer::core::SetThreadNum(3);
  std::printf("%d threads\n", paddlenlp::fast_tokenizer::core::GetThreadNum());
}
