#include "kernels/cuda/libraries/cudnn_graph.h"

#include "kernels/cuda/libraries/operands.h"

namespace sampan::cuda {
namespace {

using Node = CudnnGraph::Node;

// Above the ids of tensors that have an address.
constexpr int64_t kFirstInnerId = 1000;

int data_type(DType dtype) {
  switch (dtype) {
    case DType::boolean: return CUDNN_DATA_BOOLEAN;
    case DType::int32: return CUDNN_DATA_INT32;
    case DType::float16: return CUDNN_DATA_HALF;
    case DType::bfloat16: return CUDNN_DATA_BFLOAT16;
    case DType::float32: return CUDNN_DATA_FLOAT;
    case DType::float64: return CUDNN_DATA_DOUBLE;
    default: fail(ErrorKind::not_found, "cuDNN has no {}.", dtype);
  }
}

}  // namespace

CudnnGraph::Attribute CudnnGraph::precision(int name, DType dtype) {
  return {name, CUDNN_TYPE_DATA_TYPE, {data_type(dtype)}};
}

Node CudnnGraph::describe(int type, std::span<const Attribute> attributes) {
  description_.push_back(type);
  for (const Attribute& it : attributes) {
    description_.insert(description_.end(), {it.name, it.type, std::ssize(it.values)});
    description_.insert(description_.end(), it.values.begin(), it.values.end());
  }
  description_.push_back(kEndOfDescriptor);
  return count_++;
}

void CudnnGraph::add_operation(int type, std::initializer_list<Attribute> attributes) {
  operations_.push_back(describe(type, attributes));
}

Node CudnnGraph::describe_tensor(const IntList& sizes, const IntList& strides, DType dtype, int64_t alignment,
                                 Place place) {
  const int64_t id = place == Place::nowhere ? kFirstInnerId + count_ : kFirstTensorId + std::ssize(addresses_) - 1;
  return describe(CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                  {precision(CUDNN_ATTR_TENSOR_DATA_TYPE, dtype),
                   integers(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes),
                   integers(CUDNN_ATTR_TENSOR_STRIDES, strides),
                   integers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {id}),
                   integers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {alignment}),
                   {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, {place == Place::nowhere}},
                   {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, {place == Place::host}}});
}

Node CudnnGraph::tensor(const Tensor& x) {
  addresses_.push_back(x.bytes());
  return describe_tensor(x.sizes(), x.strides(), x.dtype(), alignment_of(x), Place::card);
}

Node CudnnGraph::number(float value) {
  addresses_.push_back(&numbers_.emplace_back(value));
  return describe_tensor({1, 1, 1, 1}, {1, 1, 1, 1}, DType::float32, alignof(float), Place::host);
}

Node CudnnGraph::inner(const IntList& sizes, const IntList& strides, DType dtype) {
  return describe_tensor(sizes, strides, dtype, kWidestAlignment, Place::nowhere);
}

Node CudnnGraph::inner(const IntList& sizes, DType dtype) {
  return inner(sizes, contiguous_strides(to_shape(sizes)), dtype);
}

Node CudnnGraph::add_pointwise(Node function, std::initializer_list<Node> inputs, Node out) {
  constexpr int kInputs[] = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                             CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  std::vector<Attribute> attributes{refer(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function),
                                    refer(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, out)};
  for (const int* name = kInputs; const Node input : inputs) attributes.push_back(refer(*name++, input));
  operations_.push_back(describe(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR, attributes));
  return out;
}

Node CudnnGraph::pointwise(int mode, std::initializer_list<Node> inputs, Node out, DType dtype) {
  const Attribute attributes[] = {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, {mode}},
                                  precision(CUDNN_ATTR_POINTWISE_MATH_PREC, dtype)};
  return add_pointwise(describe(CUDNN_BACKEND_POINTWISE_DESCRIPTOR, std::span(attributes)), inputs, out);
}

Node CudnnGraph::index_along(int64_t axis, Node like, Node out) {
  const Node function = describe(CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
                                 {{CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, {CUDNN_POINTWISE_GEN_INDEX}},
                                  precision(CUDNN_ATTR_POINTWISE_MATH_PREC, DType::int32),
                                  integers(CUDNN_ATTR_POINTWISE_AXIS, {axis})});
  return add_pointwise(function, {like}, out);
}

Node CudnnGraph::matmul(Node x, Node y, Node out) {
  const Node product =
      describe(CUDNN_BACKEND_MATMUL_DESCRIPTOR, {precision(CUDNN_ATTR_MATMUL_COMP_TYPE, DType::float32)});
  add_operation(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                {refer(CUDNN_ATTR_OPERATION_MATMUL_ADESC, x), refer(CUDNN_ATTR_OPERATION_MATMUL_BDESC, y),
                 refer(CUDNN_ATTR_OPERATION_MATMUL_CDESC, out), refer(CUDNN_ATTR_OPERATION_MATMUL_DESC, product)});
  return out;
}

Node CudnnGraph::reduce(int mode, Node x, Node out) {
  const Node reduction = describe(CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
                                  {{CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, {mode}},
                                   precision(CUDNN_ATTR_REDUCTION_COMP_TYPE, DType::float32)});
  add_operation(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                {refer(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x), refer(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, out),
                 refer(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction)});
  return out;
}

Node CudnnGraph::reshape(Node x, Node out) {
  add_operation(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
                {refer(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x), refer(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, out)});
  return out;
}

bool CudnnGraph::run(Device device, const EngineRules& rules) && {
  describe(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
           {{CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, {}},
            {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations_}});
  return run_cudnn(use_card(device), std::move(description_), {addresses_.data(), addresses_.size()}, rules);
}

}  // namespace sampan::cuda
