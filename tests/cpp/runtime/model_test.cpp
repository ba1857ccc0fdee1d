#include "sampan/runtime/model.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <thread>

#include "sampan/ops/conv.h"
#include "sampan/ops/tracer.h"
#include "sampan/runtime/captured_call.h"
#include "sampan/sampan.h"

namespace sampan::runtime {
namespace {

constexpr int64_t kChannels = 32;
constexpr int64_t kSide = 20;

Tensor waves(const Shape& shape, double amplitude) {
  const Tensor tensor = Tensor::empty(shape, DType::float32);
  for (int64_t i = 0; i < tensor.numel(); ++i) tensor.data<float>()[i] = static_cast<float>(amplitude * std::sin(i));
  return tensor;
}

// Large enough to be shared between threads, and with weights that are packed on the first run.
struct Classifier {
  Tensor filters = waves({kChannels, kChannels, 3, 3}, 0.1);
  Tensor bias = waves({kChannels}, 0.5);
  Tensor classes = waves({kChannels, 10}, 1);

  Tensor operator()(const Tensor& images) const {
    const Tensor features = ops::relu(ops::conv(images, filters, bias, {1, 1}, {1, 1, 1, 1}, {1, 1}, 1, false));
    return ops::softmax(ops::matmul(ops::mean(features, {2, 3}), classes));
  }

  Program program() const {
    const TracerOwner owner;
    const Tracer::Scope active(owner.tracer);
    const Tensor images = owner.tracer->add_input({{Dim::unknown(), kChannels, kSide, kSide}, DType::float32}, true);
    Program program{finish_trace(*owner.tracer, {(*this)(images)}).graph, {"images"}, {"classes"}};
    for (const Tracer::Input& input : owner.tracer->inputs()) {
      if (input.outside.defined())
        program.weights.push_back({format_text("w{}", program.weights.size()), input.outside});
    }
    return program;
  }
};

TEST(Model, GivesManyThreadsWhatTheOperatorsGiveOneByOne) {
  const Classifier classifier;
  const std::filesystem::path folder = testing::TempDir() + format_text("sampan-model-{}", getpid());
  std::filesystem::create_directories(folder);
  save_program(classifier.program(), folder / "net.json", folder / "net.pdiparams");
  const Model model(folder / "net.json", folder / "net.pdiparams");
  std::filesystem::remove_all(folder);

  // Sizes repeat across threads, so that some make a plan while others look for it or run it.
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      for (int round = 0; round < 6; ++round) {
        const Tensor images = waves({1 + (caller / 2 + round) % 3, kChannels, kSide, kSide}, 1 + caller);
        const Tensor error = ops::abs(ops::subtract(model.run({images})[0], classifier(images)));
        EXPECT_LT(ops::max(error).as_double(), 1e-4);
      }
    });
  }
}

}  // namespace
}  // namespace sampan::runtime
