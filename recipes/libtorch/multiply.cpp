#include <cstdio>
#include <torch/torch.h>

int main() {
  auto product = torch::matmul(torch::full({2}, 3.0), torch::full({2}, 7.0));
  std::printf("product %d\n", product.item<int>());
}
