#pragma once

// The files of this folder are text for NVRTC. A kernel takes one struct, and the host includes the same file to fill
// it in; what only the card runs is under __CUDACC_RTC__. Here are the parts that those structs are made of.

#include "kernels/formulas/basics.h"

namespace sampan::cuda::device {

using formulas::Bits, formulas::Size, formulas::Word;

constexpr int kThreads = 256;  // of every block

// How many elements of `bytes` each a thread takes at once.
constexpr int pack_width(Size bytes) { return bytes == 1 ? 8 : static_cast<int>(16 / bytes); }

// A card has no instruction to divide, so the host works out a multiplier.
struct Divisor {
  Size value;
  Bits multiplier;
  int shift;
};

// In the order of DType.
enum Type : int { kBool, kUint8, kInt8, kInt16, kInt32, kInt64, kFloat16, kBFloat16, kFloat32, kFloat64 };

// A small operand, whose type does not repay another copy of the kernel. Null if it is left out.
struct Array {
  void* data;
  Type type;
};

// The first rule that the data broke, and the values for its message. Zero stands for none.
struct Fault {
  int rule;
  double real;
  Size integers[3];
};

struct Alarm {
  Fault* fault;  // null where nothing is to be reported
  int rule;
};

}  // namespace sampan::cuda::device
