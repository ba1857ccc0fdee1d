#include "kernels/cpu/packed/finisher.h"

namespace sampan::cpu {

std::optional<Finish> as_finish(const PackedOutput& output) {
  const auto& steps = output.epilogue.steps;
  size_t next = 0;
  int sum = 0;  // the value that the steps so far have made
  const auto comes = [&](std::string_view name) { return next < steps.size() && steps[next].kernel->name == name; };
  const auto advance = [&] { sum = output.epilogue.input_count + static_cast<int>(next++); };
  const auto input = [&](int value, int64_t size) -> const float* {
    if (value == 0 || value >= output.epilogue.input_count) return nullptr;
    const Tensor& tensor = output.inputs[value];
    return tensor.numel() == size && tensor.is_contiguous() ? tensor.data<float>() : nullptr;
  };

  Finish finish{output.bias};
  if (comes("add")) {
    const auto& terms = steps[next].inputs;
    if (terms[0] != sum && terms[1] != sum) return std::nullopt;
    finish.addend = input(terms[terms[0] == sum ? 1 : 0], output.tensor.numel());
    if (finish.addend == nullptr) return std::nullopt;
    advance();
  }
  if (comes("relu") || comes("hardswish") || comes("hardtanh")) {
    if (steps[next].inputs[0] != sum) return std::nullopt;
    finish.activation = comes("relu")        ? Activation::relu
                        : comes("hardswish") ? Activation::hardswish
                                             : Activation::hardtanh;
    if (comes("hardtanh")) {
      finish.low = static_cast<float>(steps[next].attributes[0]);
      finish.high = static_cast<float>(steps[next].attributes[1]);
      if (!(finish.low <= finish.high)) return std::nullopt;  // the kernel would drop a bound that is NaN
    }
    advance();
  }
  if (comes("scale")) {
    const float* const factor = input(steps[next].inputs[1], 1);
    const float* const shift = input(steps[next].inputs[2], 1);
    if (steps[next].inputs[0] != sum || factor == nullptr || shift == nullptr) return std::nullopt;
    finish.scales = true;
    finish.factor = *factor;
    finish.shift = *shift;
    advance();
  }
  return next == steps.size() ? std::optional(finish) : std::nullopt;
}

Finisher::Finisher(const PackedOutput& output, bool takes_addend)
    : width_(output.tensor.size(-1)), finish_{output.bias} {
  const std::optional<Finish> whole = as_finish(output);
  if (whole && (takes_addend || whole->addend == nullptr)) {
    finish_ = *whole;
  } else {
    loop_.emplace(output.epilogue, output.inputs, std::span(&output.tensor, 1));
  }
}

void Finisher::operator()(Range rows, Range columns) {
  if (!loop_) return;
  if (columns.size() == width_) return loop_->run(rows.begin * width_, rows.end * width_);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    loop_->run(row * width_ + columns.begin, row * width_ + columns.end);
  }
}

}  // namespace sampan::cpu
