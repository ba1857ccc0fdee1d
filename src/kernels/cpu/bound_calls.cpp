#include "kernels/cpu/bound_calls.h"

#include <algorithm>

#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/packed/panels.h"
#include "kernels/cpu/strided_loop.h"

namespace sampan::cpu {
namespace {

// Beyond this, setting a kernel up is a small part of its time.
constexpr int64_t kMostElements = 1024;
constexpr size_t kBufferBytes = kMostElements * sizeof(double);
// No product is summed in parts up to this depth.
constexpr int64_t kMostDepth = 256;
constexpr int64_t kMostMultiplyAdds = 1 << 16;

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

class PackedProductCall final : public BoundCall {
 public:
  PackedProductCall(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& out)
      : x_(address_of(x)),
        packed_(address_of(packed)),
        bias_(bias.defined() ? address_of(bias) : Address{}),
        out_(address_of(out)),
        block_{x.numel() / x.size(-1), out.size(-1), x.size(-1), nullptr, out.size(-1), {}} {}

  void run(const Context&) override {
    const int64_t outputs = block_.result_stride;
    for (int64_t column = 0; column < outputs; column += width_) {
      block_.columns = std::min(width_, outputs - column);
      block_.result = out_.get<float>() + column;
      if (bias_.storage != nullptr) block_.epilogue.column_bias = bias_.get<float>() + column;
      multiply_(block_, {x_.get<float>(), block_.depth, 1},
                {packed_.get<float>() + column * block_.depth, std::min(width_, padded_ - column), tile_width_});
    }
  }

 private:
  Address x_;
  Address packed_;
  Address bias_;
  Address out_;
  Block<float> block_;
  int64_t width_ = panel_width();
  int64_t padded_ = panel_row_length(block_.columns);
  int64_t tile_width_ = SAMPAN_SELECT(tile_shape<float>)().panel_width;
  void (*multiply_)(const Block<float>&, Matrix<const float>, Panels<float>) = SAMPAN_SELECT(multiply_block<float>);
};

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
  if (!is_small(out) || std::any_of(outputs.begin(), outputs.end(), differs)) return false;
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

bool BoundCalls::add_packed_product(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& out) {
  if (!is_small(out) || x.size(-1) > kMostDepth || out.numel() * x.size(-1) > kMostMultiplyAdds) return false;
  add(std::make_unique<PackedProductCall>(x, packed, bias, out));
  return true;
}

}  // namespace sampan::cpu
