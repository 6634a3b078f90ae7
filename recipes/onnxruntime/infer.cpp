// Runs a model of one node.
#include <iostream>
#include <onnxruntime_cxx_api.h>

// y = Abs(x), in ONNX's own encoding.
const unsigned char model[] = {
    8, 8,   58, 38, 10, 11, 10, 1, 120, 18, 1, 121, 34, 3, 65,  98, 115, 18, 1, 103, 90, 9,  10,
    1, 120, 18, 4,  10, 2,  8,  1, 98,  9,  10, 1,  121, 18, 4, 10, 2,   8,  1, 66,  2,  16, 13};

int main() {
  Ort::Env env;
  Ort::Session session(env, model, sizeof model, Ort::SessionOptions());
  float x = -42;
  int64_t shape = 1;
  auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  auto input = Ort::Value::CreateTensor(memory, &x, 1, &shape, 1);
  const char *in = "x", *out = "y";
  auto outputs = session.Run(Ort::RunOptions(), &in, &input, 1, &out, 1);
  std::cout << *outputs[0].GetTensorData<float>() << "\n";
}
