// Runs a model of one node on the CPU, which takes the plugin for it.
#include <iostream>
#include <openvino/op/abs.hpp>
#include <openvino/openvino.hpp>

int main() {
  auto x = std::make_shared<ov::op::v0::Parameter>(ov::element::f32, ov::Shape{1});
  auto y = std::make_shared<ov::op::v0::Abs>(x);
  auto model = std::make_shared<ov::Model>(y, ov::ParameterVector{x});
  ov::Core core;
  auto request = core.compile_model(model, "CPU").create_infer_request();
  *request.get_input_tensor().data<float>() = -42;
  request.infer();
  std::cout << *request.get_output_tensor().data<float>() << "\n";
}
