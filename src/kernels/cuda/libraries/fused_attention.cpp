// cuDNN runs attention as one kernel when it recognises the graph, so these graphs have exactly the operations of its
// patterns, even those that change no value.

#include <limits>

#include "kernels/cuda/families/map.h"
#include "kernels/cuda/libraries/cudnn_graph.h"
#include "kernels/cuda/libraries/kernels.h"
#include "kernels/cuda/libraries/products.h"
#include "kernels/cuda/libraries/settings.h"

namespace sampan::cuda {
namespace {

using Node = CudnnGraph::Node;

// Earlier versions are wrong for some lengths, and say nothing.
constexpr size_t kLeastVersion = 91900;
// What every card takes, forward and backward.
constexpr int64_t kMostFeatures = 128;
constexpr int64_t kFeatureStep = 8;
// The most elements to which a mask is spread. Products of bands take less memory beyond it.
constexpr int64_t kLargestSpreadMask = int64_t{1} << 27;

// The kernels move 16 bytes at a time, and cuDNN does not check that they can.
bool is_aligned(const Tensor& x) {
  for (int64_t axis = 0; axis < 3; ++axis) {
    if (x.stride(axis) <= 0 || alignment_of(x, x.stride(axis)) < kWidestAlignment) return false;
  }
  return x.stride(3) == 1;
}

// cuDNN's bias is dense, and may repeat over the batch and the heads only.
Shape bias_shape(const Tensor& mask, int64_t queries, int64_t keys) {
  return {mask.rank() > 3 ? mask.size(-4) : 1, mask.rank() > 2 ? mask.size(-3) : 1, queries, keys};
}

bool suits(const KernelCall& call, const Tensor& query, const Tensor& value, const Tensor& mask, bool causal) {
  const auto is_width = [](int64_t size) { return size > 0 && size <= kMostFeatures && size % kFeatureStep == 0; };
  if (mask.defined()) {
    const Tensor bias = Tensor::placeholder({bias_shape(mask, query.size(1), value.size(1)), mask.dtype()});
    if (causal || bias.numel() > std::clamp<int64_t>(mask.numel(), kLargestSpreadMask, INT32_MAX)) return false;
  }
  // cuDNN compiles a kernel for each shape, and one query at a time is how text is generated, with one more key at each
  // step. Its gradient can also be NaN there: github.com/NVIDIA/cudnn-frontend/issues/1072.
  if (query.size(1) == 1) return false;
  return is_half(query.dtype()) && is_width(query.size(3)) && is_width(value.size(3)) && query.numel() > 0 &&
         value.size(1) > 1 && std::all_of(call.outputs.begin(), call.outputs.end(), is_aligned) &&
         use_card(call.device).properties.major >= 8 && cudnnGetVersion() >= kLeastVersion;
}

// At these lengths the backward kernels for Hopper give NaN where all of a query's scores are below -89:
// github.com/pytorch/pytorch/issues/196678.
bool has_sound_gradient(const Tensor& key, const Tensor& mask) { return !mask.defined() || key.size(1) % 128 != 64; }

// A row whose greatest number is far from 0 has that taken off, which changes no weight. Else -1e9 would swallow the
// logarithm from which the gradient gets the weights. It also makes NaN of a row of -inf, as the CPU's softmax does,
// where cuDNN's would give zeros.
Tensor as_bias(const Tensor& mask, int64_t queries, int64_t keys) {
  const int64_t row = mask.rank() > 0 ? mask.size(-1) : 1;
  Shape shape = bias_shape(mask, mask.rank() > 1 ? mask.size(-2) : 1, row);
  const Tensor rows = contiguous(mask).alias(shape);
  shape.back() = 1;
  const Tensor greatest = Tensor::empty(shape, mask.dtype(), mask.device());
  run_into(greatest, "max", {rows, IntList{3}, true});
  Tensor bias = Tensor::empty(bias_shape(mask, queries, keys), mask.dtype(), mask.device());
  map("attention bias",
      "const float top = convert<float>(x1); const float y0 = convert<float>(x0) - (top * top > 4096 ? top : 0);",
      {rows, greatest}, {bias});
  return bias;
}

// [batch, heads, positions, features], as cuDNN has it.
Tensor by_head(const Tensor& x) { return permuted(is_aligned(x) ? x : copy_of(x), {0, 2, 1, 3}); }

class Attention {
 public:
  Attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask, const Tensor& scale,
            bool causal)
      : query_(by_head(query)),
        key_(by_head(key)),
        value_(by_head(value)),
        bias_(mask.defined() ? as_bias(mask, query.size(1), key.size(1)) : Tensor()),
        scale_(static_cast<float>(scale.as_double())),
        causal_(causal),
        scores_{query_.size(0), query_.size(1), query_.size(2), key_.size(2)},
        rows_{scores_[0], scores_[1], scores_[2], 1} {}

  Tensor number_for_each_query() const { return Tensor::empty(to_shape(rows_), DType::float32, query_.device()); }

  // `log_sums`, if it is defined, gets the logarithm of each softmax's denominator.
  bool forward(const Tensor& out, const Tensor& log_sums) const {
    CudnnGraph graph;
    const Node query = graph.tensor(query_);
    const Node key = graph.tensor(transposed(key_));
    const Node product = graph.matmul(query, key, graph.inner(scores_));
    const Node scale = graph.number(scale_);
    const Node scores = hide_later_keys(graph, add_bias(graph, step(graph, CUDNN_POINTWISE_MUL, {product, scale})));
    const Node highest = graph.reduce(CUDNN_REDUCE_TENSOR_MAX, scores, graph.inner(rows_));
    const Node powers = step(graph, CUDNN_POINTWISE_EXP, {step(graph, CUDNN_POINTWISE_SUB, {scores, highest})});
    const Node sums = graph.reduce(CUDNN_REDUCE_TENSOR_ADD, powers, graph.inner(rows_));
    const Node logs = graph.pointwise(CUDNN_POINTWISE_LOG, {sums}, graph.inner(rows_));
    graph.pointwise(CUDNN_POINTWISE_ADD, {highest, logs},
                    log_sums.defined() ? graph.tensor(log_sums) : graph.inner(rows_));
    const Node weights = graph.pointwise(CUDNN_POINTWISE_DIV, {powers, sums}, graph.inner(scores_, query_.dtype()));
    const Node value = graph.tensor(value_);
    graph.matmul(weights, value, graph.tensor(by_head(out)));
    return std::move(graph).run(query_.device(), {});
  }

  bool backward(const Tensor& out, const Tensor& log_sums, const Tensor& out_grad, const TensorList& grads) const {
    const Tensor given = by_head(out_grad);
    const Tensor row_sums = number_for_each_query();
    const Tensor query_sums = Tensor::empty(query_.shape(), DType::float32, query_.device());
    CudnnGraph graph;
    const Node query = graph.tensor(query_);
    const Node key = graph.tensor(transposed(key_));
    const Node value = graph.tensor(transposed(value_));
    const Node result = graph.tensor(by_head(out));
    const Node grad = graph.tensor(given);
    const Node logs = graph.tensor(log_sums);
    const Node scale = graph.number(scale_);
    const Node one = graph.number(1);

    const Node terms = graph.pointwise(CUDNN_POINTWISE_MUL, {grad, result}, graph.inner(given.sizes()));
    const Node totals = graph.reduce(CUDNN_REDUCE_TENSOR_ADD, terms, graph.inner(rows_));
    const Node means = graph.pointwise(CUDNN_POINTWISE_MUL, {totals, one}, graph.tensor(row_sums));

    const Node scores =
        add_bias(graph, step(graph, CUDNN_POINTWISE_MUL, {graph.matmul(query, key, graph.inner(scores_)), scale}));
    const Node weights =
        step(graph, CUDNN_POINTWISE_EXP, {hide_later_keys(graph, step(graph, CUDNN_POINTWISE_SUB, {scores, logs}))});
    const Node weights_by_key = by_key(graph, weights);
    graph.matmul(weights_by_key, grad, graph.tensor(by_head(grads[2])));

    const Node centred = step(graph, CUDNN_POINTWISE_SUB, {graph.matmul(grad, value, graph.inner(scores_)), means});
    const Node scores_grad =
        step(graph, CUDNN_POINTWISE_MUL, {step(graph, CUDNN_POINTWISE_MUL, {centred, weights}), scale});
    const Node grad_by_key = by_key(graph, scores_grad);
    graph.matmul(grad_by_key, query, graph.tensor(by_head(grads[1])));
    const Node keys = graph.reshape(key, graph.inner(key_.sizes(), key_.strides(), key_.dtype()));
    const Node sums = graph.matmul(scores_grad, keys, graph.tensor(query_sums));
    graph.pointwise(CUDNN_POINTWISE_IDENTITY, {sums}, graph.tensor(by_head(grads[0])));
    return std::move(graph).run(query_.device(), {});
  }

 private:
  Node step(CudnnGraph& graph, int mode, std::initializer_list<Node> inputs) const {
    return graph.pointwise(mode, inputs, graph.inner(scores_));
  }

  Node add_bias(CudnnGraph& graph, Node scores) const {
    return bias_.defined() ? step(graph, CUDNN_POINTWISE_ADD, {scores, graph.tensor(bias_)}) : scores;
  }

  Node hide_later_keys(CudnnGraph& graph, Node scores) const {
    if (!causal_) return scores;
    const Node row = graph.index_along(2, scores, graph.inner(scores_, DType::int32));
    const Node column = graph.index_along(3, scores, graph.inner(scores_, DType::int32));
    const Node is_seen =
        graph.pointwise(CUDNN_POINTWISE_CMP_GE, {row, column}, graph.inner(scores_, DType::boolean), DType::boolean);
    return step(graph, CUDNN_POINTWISE_BINARY_SELECT,
                {scores, graph.number(-std::numeric_limits<float>::infinity()), is_seen});
  }

  // Transposes.
  Node by_key(CudnnGraph& graph, Node scores) const {
    const auto [batch, heads, queries, keys] = std::tuple(scores_[0], scores_[1], scores_[2], scores_[3]);
    return graph.reshape(scores, graph.inner({batch, heads, keys, queries},
                                             {heads * queries * keys, queries * keys, 1, keys}, query_.dtype()));
  }

  Tensor query_;
  Tensor key_;
  Tensor value_;
  Tensor bias_;
  float scale_;
  bool causal_;
  IntList scores_;
  IntList rows_;
};

bool attention(const KernelCall& call, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
               const Tensor& scale, bool causal) {
  return suits(call, query, value, mask, causal) &&
         Attention(query, key, value, mask, scale, causal).forward(call.outputs[0], {});
}

bool attention_grad(const KernelCall& call, const Tensor& query, const Tensor& key, const Tensor& value,
                    const Tensor& mask, const Tensor& scale, bool causal, const Tensor& result_grad) {
  // The gradient of the queries is summed by atomic additions, in no fixed order.
  if (library_settings.deterministic || !suits(call, query, value, mask, causal)) return false;
  if (!has_sound_gradient(key, mask)) return false;
  const Attention it(query, key, value, mask, scale, causal);
  const Tensor result = Tensor::empty(result_grad.shape(), query.dtype(), call.device);
  const Tensor log_sums = it.number_for_each_query();
  return it.forward(result, log_sums) && it.backward(result, log_sums, result_grad, call.outputs);
}

}  // namespace

void add_fused_attention_kernels() {
  add_kernel("attention", typed<attention>);
  add_kernel("attention_grad", typed<attention_grad>);
}

}  // namespace sampan::cuda
