#include "kernels/cpu/bound_calls.h"

#include <algorithm>

#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/matrix/row_product.h"
#include "kernels/cpu/packed/panels.h"
#include "kernels/cpu/strided_loop.h"

namespace sampan::cpu {
namespace {

// Beyond this, setting a kernel up is a small part of its time.
constexpr int64_t kMostElements = 1024;
constexpr size_t kBufferBytes = kMostElements * sizeof(double);
constexpr int64_t kMostMultiplyAdds = 1 << 16;
// Within these, the kernels of products sum each element in one sweep over the depth.
constexpr int64_t kMostDepth = 256;
constexpr int64_t kLeastColumns = 4;
constexpr int64_t kMostPlainWeights = 4096;

// Where a tensor is, whatever memory its storage has now.
struct Address {
  template <class T = std::byte>
  T* get() const {
    return reinterpret_cast<T*>(storage->data() + offset);
  }

  const Storage* storage = nullptr;
  int64_t offset = 0;
};

Address address_of(const Tensor& tensor) {
  return {tensor.storage().get(), tensor.layout().offset * item_size(tensor.dtype())};
}

// Its target is contiguous.
class CopyCall final : public BoundCall {
 public:
  // From contiguous elements of `dtype`.
  CopyCall(Address source, DType dtype, const Tensor& target)
      : convert_(row_converter(dtype, target.dtype())),
        source_(source),
        target_(address_of(target)),
        length_(target.numel()),
        source_step_(item_size(dtype)),
        target_step_(item_size(target.dtype())),
        rows_{0} {}

  // To elements of `dtype`, in the shape of `like`.
  CopyCall(const Tensor& source, const Tensor& like, DType dtype, Address target)
      : convert_(row_converter(source.dtype(), dtype)), source_(address_of(source)), target_(target) {
    const StridedLoop loop(like.shape(), {&source});
    length_ = loop.row_length();
    source_step_ = loop.step(0);
    target_step_ = item_size(dtype);
    loop.run(0, loop.numel(), [&](std::byte* const* rows, int64_t) { rows_.push_back(rows[0] - source.bytes()); });
  }

  void run(const Context&) override {
    const std::byte* const source = source_.get();
    std::byte* target = target_.get();
    for (const int64_t row : rows_) {
      convert_(source + row, source_step_, target, target_step_, length_);
      target += length_ * target_step_;
    }
  }

 private:
  ConvertRow convert_;
  Address source_;
  Address target_;
  int64_t length_ = 0;
  int64_t source_step_ = 0;
  int64_t target_step_ = 0;
  SmallVector<int64_t, 2> rows_;  // where each starts in the source, in bytes
};

struct TileOperand {
  Address address;
  bool repeats = false;
};

template <size_t kInputs>
class TileCall final : public BoundCall {
 public:
  TileCall(Tile tile, const TileOperand* inputs, std::span<const double> attributes, Address out, int64_t count)
      : tile_(tile), out_(out), count_(count), attributes_(attributes.begin(), attributes.end()) {
    std::copy_n(inputs, kInputs, inputs_);
  }

  void run(const Context&) override {
    TileInput inputs[kInputs];
    for (size_t i = 0; i < kInputs; ++i) inputs[i] = {inputs_[i].address.get(), inputs_[i].repeats};
    tile_(inputs, attributes_.data(), out_.get(), count_);
  }

 private:
  Tile tile_;
  TileOperand inputs_[kInputs];
  Address out_;
  int64_t count_;
  SmallVector<double, 3> attributes_;
};

using TileOperands = SmallVector<TileOperand, ElementwiseKernel::kMaxInputs>;

template <size_t kInputs = ElementwiseKernel::kMaxInputs>
std::unique_ptr<BoundCall> tile_call(Tile tile, const TileOperands& inputs, std::span<const double> attributes,
                                     Address out, int64_t count) {
  if constexpr (kInputs > 1) {
    if (inputs.size() < kInputs) return tile_call<kInputs - 1>(tile, inputs, attributes, out, count);
  }
  return std::make_unique<TileCall<kInputs>>(tile, inputs.data(), attributes, out, count);
}

// Row k of a column of weights is element start + k * stride.
struct WeightColumn {
  int64_t start;
  int64_t stride;
};

// The operands of a product, from its column `column` on.
struct ProductOperands {
  ProductOperands(const Tensor& x, const Tensor& weight, const Tensor& offsets, const Tensor& out, int64_t column)
      : left(address_of(x)), right(address_of(weight)), result(address_of(out)) {
    if (offsets.defined()) bias = address_of(offsets);
    bias.offset += column * static_cast<int64_t>(sizeof(float));
    result.offset += column * static_cast<int64_t>(sizeof(float));
  }

  const float* bias_or_null() const { return bias.storage != nullptr ? bias.get<float>() : nullptr; }

  Address left;
  Address right;
  Address bias;
  Address result;
};

class RowCall final : public BoundCall {
 public:
  RowCall(const ProductOperands& operands, const RowProduct& shape) : operands_(operands), shape_(shape) {}

  void run(const Context&) override {
    multiply_(shape_, operands_.left.get<float>(), operands_.right.get<float>(), operands_.bias_or_null(),
              operands_.result.get<float>());
  }

 private:
  ProductOperands operands_;
  RowProduct shape_;
  MultiplyRow multiply_ = SAMPAN_SELECT(row_multiplier)(shape_.columns);
};

class BlockCall final : public BoundCall {
 public:
  BlockCall(const ProductOperands& operands, const Block<float>& block, WeightColumn first)
      : operands_(operands), block_(block), first_(first) {}

  void run(const Context&) override {
    block_.result = operands_.result.get<float>();
    block_.epilogue.column_bias = operands_.bias_or_null();
    multiply_(block_, {operands_.left.get<float>(), block_.depth, 1},
              {operands_.right.get<float>() + first_.start, first_.stride, tile_width_});
  }

 private:
  ProductOperands operands_;
  Block<float> block_;
  WeightColumn first_;
  int64_t tile_width_ = SAMPAN_SELECT(tile_shape<float>)().panel_width;
  void (*multiply_)(const Block<float>&, Matrix<const float>, Panels<float>) = SAMPAN_SELECT(multiply_block<float>);
};

bool is_small_product(const Tensor& x, const Tensor& out) {
  return BoundCalls::is_small(out) && x.size(-1) > 0 && x.size(-1) <= kMostDepth &&
         out.numel() * x.size(-1) <= kMostMultiplyAdds && x.is_contiguous();
}

// The weight's columns lie side by side in panels of `width`, which is whole vectors.
void add_product_calls(BoundCalls& calls, const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& out,
                       int64_t width, FunctionRef<WeightColumn(int64_t)> find) {
  const int64_t depth = x.size(-1);
  const int64_t outputs = out.size(-1);
  const int64_t rows = out.numel() / outputs;
  const int64_t lanes = SAMPAN_SELECT(tile_shape<float>)().lanes;
  const int64_t step = rows == 1 ? RowProduct::kMostVectors * lanes : width;
  for (int64_t column = 0; column < outputs; column += step) {
    const ProductOperands operands(x, weight, bias, out, column);
    const int64_t columns = std::min(step, outputs - column);
    if (rows > 1) {
      calls.add(
          std::make_unique<BlockCall>(operands, Block<float>{rows, columns, depth, nullptr, outputs}, find(column)));
      continue;
    }
    RowProduct shape{depth, columns};
    for (int64_t j = 0; j * lanes < columns; ++j) {
      const WeightColumn first = find(column + j * lanes);
      shape.starts[j] = first.start;
      shape.strides[j] = first.stride;
    }
    calls.add(std::make_unique<RowCall>(operands, shape));
  }
}

}  // namespace

struct BoundCalls::Operand : TileOperand {};

bool BoundCalls::is_small(const Tensor& out) { return out.numel() > 0 && out.numel() <= kMostElements; }

const Storage& BoundCalls::scratch(size_t buffer) {
  if (buffer >= scratch_.size()) scratch_.resize(buffer + 1);
  if (!scratch_[buffer]) scratch_[buffer] = std::make_unique<Storage>(kBufferBytes, Device{});
  return *scratch_[buffer];
}

BoundCalls::Operand BoundCalls::add_operand(const Tensor& source, DType dtype, const Tensor& out, size_t buffer) {
  const bool repeats = source.numel() == 1;
  if (source.dtype() == dtype && (repeats || (source.numel() == out.numel() && source.is_contiguous()))) {
    return {{address_of(source), repeats}};
  }
  const Address spread{&scratch(buffer)};
  add(std::make_unique<CopyCall>(source, repeats ? source : out, dtype, spread));
  return {{spread, repeats}};
}

bool BoundCalls::add_copy(const Tensor& source, const Tensor& target) {
  if (!is_small(target)) return false;
  add(std::make_unique<CopyCall>(source, source.numel() == target.numel() ? source : target, target.dtype(),
                                 address_of(target)));
  return true;
}

bool BoundCalls::add_elementwise(const ElementwiseKernel& kernel, std::span<const Tensor> inputs,
                                 std::span<const double> attributes, const Tensor& out) {
  const auto [tile, compute] = kernel.choose(inputs[kernel.conditions].dtype());
  const DType result = result_dtype(kernel.result, compute);
  if (!is_small(out) || is_complex(compute) || is_complex(result)) return false;
  TileOperands operands;
  for (const Tensor& input : inputs) {
    const DType dtype = std::ssize(operands) < kernel.conditions ? DType::boolean : compute;
    operands.push_back(add_operand(input, dtype, out, operands.size()));
  }
  if (result == out.dtype()) {
    add(tile_call(tile, operands, attributes, address_of(out), out.numel()));
    return true;
  }
  const Storage& wide = scratch(inputs.size());
  add(tile_call(tile, operands, attributes, {&wide}, out.numel()));
  add(std::make_unique<CopyCall>(Address{&wide}, result, out));
  return true;
}

bool BoundCalls::add_fused(const FusedProgram& program, std::span<const Tensor> inputs,
                           std::span<const Tensor> outputs) {
  const Tensor& out = outputs.front();
  const auto differs = [&](const Tensor& other) { return other.shape() != out.shape(); };
  if (!is_small(out) || program.has_halves() || std::any_of(outputs.begin(), outputs.end(), differs)) return false;
  std::vector<TileOperand> values;
  auto free_buffer = static_cast<size_t>(program.buffer_count);
  for (const Tensor& input : inputs) {
    values.push_back(add_operand(input, input.dtype(), out, free_buffer));
    if (values.back().address.storage != input.storage().get()) ++free_buffer;
  }
  for (const FusedProgram::Step& step : program.steps) {
    TileOperands operands;
    for (const int input : step.inputs) operands.push_back(values[input]);
    values.push_back({step.output >= 0 ? address_of(outputs[step.output]) : Address{&scratch(step.buffer)}});
    add(tile_call(step.kernel->float32[static_cast<int>(isa_)], operands,
                  {step.attributes.data(), step.attributes.size()}, values.back().address, out.numel()));
  }
  return true;
}

bool BoundCalls::add_product(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& out) {
  const auto is_dense = [](const Tensor& it) { return it.dtype() == DType::float32 && it.is_contiguous(); };
  if (!is_dense(x) || !is_dense(weight) || weight.rank() != 2 || !is_small_product(x, out)) return false;
  const int64_t outputs = weight.size(1);
  if (bias.defined() && (!is_dense(bias) || bias.numel() != outputs)) return false;
  if (outputs < kLeastColumns || weight.numel() > kMostPlainWeights) return false;
  // A tile reads whole vectors.
  if (out.numel() > outputs && outputs % SAMPAN_SELECT(tile_shape<float>)().lanes != 0) return false;
  add_product_calls(*this, x, weight, bias, out, outputs,
                    [&](int64_t column) { return WeightColumn{column, outputs}; });
  return true;
}

bool BoundCalls::add_packed_product(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& out) {
  if (packed.dtype() != DType::float32 || !is_small_product(x, out)) return false;
  const int64_t width = panel_width();
  add_product_calls(*this, x, packed, bias, out, width, [&](int64_t column) {
    const int64_t first = column / width * width;
    return WeightColumn{first * x.size(-1) + column - first, std::min(width, panel_row_length(out.size(-1)) - first)};
  });
  return true;
}

}  // namespace sampan::cpu
