// Serves a classifier that Sampan or Paddle exported, without Python.
//
// usage: classify PROGRAM WEIGHTS SIZE... < numbers
//
// It reads inputs of the shape SIZE... until the numbers end. For each row of the model's first output it prints the
// likeliest class and its probability.

#include <sampan/sampan.h>

#include <iostream>
#include <string>

namespace {

// False at the end of the stream.
bool read_input(const sampan::Tensor& input) {
  int64_t count = 0;
  while (count < input.numel() && std::cin >> input.data<float>()[count]) ++count;
  if (count == 0 && std::cin.eof()) return false;
  sampan::check(count == input.numel(), "an input takes {} numbers, but got {}.", input.numel(), count);
  return count > 0;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace sampan;
  if (argc < 4) {
    std::cerr << "usage: classify PROGRAM WEIGHTS SIZE... < numbers\n";
    return 2;
  }
  const runtime::Model model(argv[1], argv[2]);
  Shape shape;
  for (int i = 3; i < argc; ++i) shape.push_back(std::stoll(argv[i]));

  const Tensor input = Tensor::empty(shape, DType::float32);
  while (read_input(input)) {
    const Tensor probabilities = ops::softmax(model.run({input})[0]);
    const Tensor classes = ops::argmax(probabilities, -1);
    const Tensor best = ops::cast(ops::max(probabilities, {-1}), DType::float64);
    for (int64_t row = 0; row < classes.numel(); ++row) {
      std::cout << classes.data<int64_t>()[row] << ' ' << best.data<double>()[row] << '\n';
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "classify: " << error.what() << '\n';
  return 1;
}
