#pragma once

// Describes one call of cuDNN as a graph of its operations.

#include <deque>

#include "kernels/cuda/api/cudnn.h"
#include "kernels/cuda/libraries/cudnn_plan.h"

namespace sampan::cuda {

class CudnnGraph {
 public:
  // The number of a descriptor.
  using Node = int64_t;

  struct Attribute {
    int name;
    int type;
    IntList values;
  };
  static Attribute integers(int name, IntList values) { return {name, CUDNN_TYPE_INT64, std::move(values)}; }
  static Attribute refer(int name, Node node) { return {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {node}}; }
  static Attribute precision(int name, DType dtype);

  // The dtype in which cuDNN computes on tensors of `dtype`.
  static DType wide(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

  // To be read or written. It must last until `run`.
  Node tensor(const Tensor& x);
  // A float32, passed by value. It has four axes.
  Node number(float value);
  // A value that never reaches memory.
  Node inner(const IntList& sizes, const IntList& strides, DType dtype);
  Node inner(const IntList& sizes, DType dtype = DType::float32);

  Node describe(int type, std::span<const Attribute> attributes);
  Node describe(int type, std::initializer_list<Attribute> attributes) {
    return describe(type, {attributes.begin(), attributes.size()});
  }
  void add_operation(int type, std::initializer_list<Attribute> attributes);

  // These compute in float32 unless they are told otherwise, and return `out`.
  Node pointwise(int mode, std::initializer_list<Node> inputs, Node out, DType dtype = DType::float32);
  Node index_along(int64_t axis, Node like, Node out);
  Node matmul(Node x, Node y, Node out);
  Node reduce(int mode, Node x, Node out);
  Node reshape(Node x, Node out);

  // False, with nothing queued, if no engine fits.
  bool run(Device device, const EngineRules& rules) &&;

 private:
  enum class Place : uint8_t { card, host, nowhere };
  Node describe_tensor(const IntList& sizes, const IntList& strides, DType dtype, int64_t alignment, Place place);
  Node add_pointwise(Node function, std::initializer_list<Node> inputs, Node out);

  Description description_;
  Node count_ = 0;
  IntList operations_;
  SmallVector<void*, 8> addresses_;
  std::deque<float> numbers_;
};

}  // namespace sampan::cuda
