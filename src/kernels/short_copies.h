#pragma once

// Many copies of short tensors on a card, such as a network's running statistics, for the price of one.

#include "sampan/core/tensor.h"

namespace sampan {

class ShortCopies {
 public:
  // For fewer, the kernel is not worth compiling.
  static constexpr int64_t kLeastJoined = 8;

  static bool is_short(const Tensor& tensor);

  // False, with nothing noted, unless both are short, of one type, and on the card of the others.
  // No target may overlap another, or a source.
  bool add(const Tensor& source, const Tensor& target);
  void run();

 private:
  TensorList sources_;
  TensorList targets_;
};

}  // namespace sampan
