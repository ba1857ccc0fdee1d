// What each operation means.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cudnn/descriptor.h"

namespace simulator {
namespace {

using Values = std::vector<double>;
constexpr int kForward = CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR;
constexpr int kBackwardData = CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR;
constexpr int kBackwardFilter = CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR;

// The names of an operation's attributes.
struct Ports {
  std::vector<int> inputs;
  int output;
  int settings = -1;
  int alpha = -1;
  int beta = -1;
};

Ports ports_of(int type) {
#define A(name) CUDNN_ATTR_OPERATION_##name
#define SCALED(kind, settings) A(kind##_##settings), A(kind##_ALPHA), A(kind##_BETA)
  switch (type) {
    case kForward:
      return {{A(CONVOLUTION_FORWARD_X), A(CONVOLUTION_FORWARD_W)},
              A(CONVOLUTION_FORWARD_Y),
              SCALED(CONVOLUTION_FORWARD, CONV_DESC)};
    case kBackwardData:
      return {{A(CONVOLUTION_BWD_DATA_W), A(CONVOLUTION_BWD_DATA_DY)},
              A(CONVOLUTION_BWD_DATA_DX),
              SCALED(CONVOLUTION_BWD_DATA, CONV_DESC)};
    case kBackwardFilter:
      return {{A(CONVOLUTION_BWD_FILTER_X), A(CONVOLUTION_BWD_FILTER_DY)},
              A(CONVOLUTION_BWD_FILTER_DW),
              SCALED(CONVOLUTION_BWD_FILTER, CONV_DESC)};
    case CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR:
      return {{A(RESAMPLE_FWD_XDESC)}, A(RESAMPLE_FWD_YDESC), SCALED(RESAMPLE_FWD, DESC)};
    case CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR:
      return {{A(RESAMPLE_BWD_DYDESC)}, A(RESAMPLE_BWD_DXDESC), SCALED(RESAMPLE_BWD, DESC)};
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
      return {
          {A(POINTWISE_XDESC), A(POINTWISE_BDESC), A(POINTWISE_TDESC)}, A(POINTWISE_YDESC), A(POINTWISE_PW_DESCRIPTOR)};
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
      return {{A(MATMUL_ADESC), A(MATMUL_BDESC)}, A(MATMUL_CDESC), A(MATMUL_DESC)};
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
      return {{A(REDUCTION_XDESC)}, A(REDUCTION_YDESC), A(REDUCTION_DESC)};
    case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR: return {{A(RESHAPE_XDESC)}, A(RESHAPE_YDESC)};
    default: throw Refusal{CUDNN_STATUS_BAD_PARAM, "this is no operation"};
  }
#undef SCALED
#undef A
}

Sizes offsets_of(const Sizes& sizes, const Sizes& strides) {
  Sizes offsets{0};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Sizes longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < sizes[axis]; ++i) longer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

bool broadcasts(const Sizes& from, const Sizes& to) {
  return std::ranges::equal(from, to, [](int64_t a, int64_t b) { return a == b || a == 1; });
}

// For each element of `to`, the one of `from` that is spread over it.
Sizes spread(const Sizes& from, const Sizes& to) {
  Sizes strides(from.size());
  for (int64_t axis = std::ssize(from) - 1, step = 1; axis >= 0; step *= from[axis--])
    strides[axis] = from[axis] == 1 ? 0 : step;
  return offsets_of(to, strides);
}

// Windows over the last two axes of [n, c, h, w].
struct Windows {
  void check(const Sizes& full, const Sizes& small) const {
    for (const Sizes* it : {&taps, &strides, &dilations, &before, &after})
      valid(it->size() == 2, "there are not two spatial axes");
    valid(full[0] == small[0], "the batches differ");
    for (int axis = 0; axis < 2; ++axis) {
      valid(std::min({taps[axis], strides[axis], dilations[axis]}) > 0 && std::min(before[axis], after[axis]) >= 0,
            "a window's setting is out of range");
      const int64_t room = full[axis + 2] + before[axis] + after[axis] - ((taps[axis] - 1) * dilations[axis] + 1);
      valid(room >= 0 && room / strides[axis] + 1 == small[axis + 2], "the windows give another size");
    }
  }

  // (tap, pixel) for those of a window that are not in the padding.
  std::vector<std::pair<int64_t, int64_t>> at(const Sizes& full, int64_t row, int64_t column) const {
    std::vector<std::pair<int64_t, int64_t>> found;
    for (int64_t tap = 0; tap < taps[0] * taps[1]; ++tap) {
      const int64_t h = row * strides[0] - before[0] + tap / taps[1] * dilations[0];
      const int64_t w = column * strides[1] - before[1] + tap % taps[1] * dilations[1];
      if (h >= 0 && h < full[2] && w >= 0 && w < full[3]) found.emplace_back(tap, h * full[3] + w);
    }
    return found;
  }

  Sizes taps, strides, dilations, before, after;
};

// The three operations are the derivatives of sum(y * conv(x, w)) for each of x, w and y.
struct Convolution {
  explicit Convolution(const Operation& it)
      : type(it.source.type),
        x(type == kBackwardData ? it.outputs[0] : it.inputs[0]),
        w(type == kBackwardFilter ? it.outputs[0] : it.inputs[type == kForward ? 1 : 0]),
        y(type == kForward ? it.outputs[0] : it.inputs[1]),
        settings(*it.settings),
        windows{{w.sizes[2], w.sizes[3]},
                settings.integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
                settings.integers(CUDNN_ATTR_CONVOLUTION_DILATIONS),
                settings.integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
                settings.integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)} {}

  void check() const {
    valid(settings.integer(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS) == 2 &&
              settings.integer(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION,
          "only a correlation of planes is simulated");
    windows.check(x.sizes, y.sizes);
    valid(x.sizes[1] % w.sizes[1] == 0 && w.sizes[0] % (x.sizes[1] / w.sizes[1]) == 0 && w.sizes[0] == y.sizes[1],
          "the channels do not fit the filters");
    valid(x.type == w.type && (y.type == x.type || y.is_virtual), "the types differ");
    valid(
        settings.integer(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) == (x.type == CUDNN_DATA_DOUBLE ? x.type : CUDNN_DATA_FLOAT),
        "the compute type does not suit the data");
  }

  Values compute(const Values& first, const Values& second, int64_t count) const {
    Values out(count);
    const auto [inputs, outputs] = std::pair(w.sizes[1], w.sizes[0] / (x.sizes[1] / w.sizes[1]));
    const auto [pixels, places] = std::pair(x.sizes[2] * x.sizes[3], y.sizes[2] * y.sizes[3]);
    for (int64_t place = 0; place < places; ++place) {
      for (const auto& [tap, pixel] : windows.at(x.sizes, place / y.sizes[3], place % y.sizes[3])) {
        for (int64_t plane = 0; plane < y.sizes[0] * y.sizes[1]; ++plane) {
          const auto [n, k] = std::pair(plane / y.sizes[1], plane % y.sizes[1]);
          for (int64_t c = 0; c < inputs; ++c) {
            const int64_t in_x = (n * x.sizes[1] + k / outputs * inputs + c) * pixels + pixel;
            const int64_t in_w = (k * inputs + c) * w.sizes[2] * w.sizes[3] + tap;
            const int64_t in_y = plane * places + place;
            if (type == kForward) out[in_y] += first[in_x] * second[in_w];
            if (type == kBackwardData) out[in_x] += first[in_w] * second[in_y];
            if (type == kBackwardFilter) out[in_w] += first[in_x] * second[in_y];
          }
        }
      }
    }
    return out;
  }

  int type;
  const TensorInfo &x, &w, &y;
  const Descriptor& settings;
  Windows windows;
};

struct Pooling {
  explicit Pooling(const Operation& it)
      : is_forward(it.source.type == CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR),
        x(is_forward ? it.inputs[0] : it.outputs[0]),
        y(is_forward ? it.outputs[0] : it.inputs[0]),
        settings(*it.settings),
        mode(settings.integer(CUDNN_ATTR_RESAMPLE_MODE)),
        windows{settings.integers(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS),
                settings.integers(CUDNN_ATTR_RESAMPLE_STRIDES),
                {1, 1},
                settings.integers(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS),
                settings.integers(CUDNN_ATTR_RESAMPLE_POST_PADDINGS)} {}

  void check() const {
    windows.check(x.sizes, y.sizes);
    valid(x.sizes[1] == y.sizes[1] && x.type == y.type, "the channels or the types differ");
    valid(is_forward || mode != CUDNN_RESAMPLE_MAXPOOL, "the gradient of a maximum needs more tensors");
    for (int axis = 0; axis < 2; ++axis) {
      valid(std::max(windows.before[axis], windows.after[axis]) < windows.taps[axis], "a window lies in the padding");
    }
  }

  Values compute(const Values& source, int64_t count) const {
    Values out(count);
    const auto [pixels, places] = std::pair(x.sizes[2] * x.sizes[3], y.sizes[2] * y.sizes[3]);
    const bool keeps_nan = settings.integer(CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION) == CUDNN_PROPAGATE_NAN;
    const double padding = settings.integer(CUDNN_ATTR_RESAMPLE_PADDING_MODE) == CUDNN_NEG_INF_PAD ? -INFINITY : 0;
    for (int64_t in_y = 0; in_y < y.count(); ++in_y) {
      const auto window = windows.at(x.sizes, in_y % places / y.sizes[3], in_y % y.sizes[3]);
      const int64_t area = windows.taps[0] * windows.taps[1];
      const auto counted = static_cast<double>(mode == CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING ? window.size() : area);
      if (mode == CUDNN_RESAMPLE_MAXPOOL) out[in_y] = std::ssize(window) < area ? padding : -INFINITY;
      for (const auto& [tap, pixel] : window) {
        const int64_t in_x = in_y / places * pixels + pixel;
        if (!is_forward) {
          out[in_x] += source[in_y] / counted;
        } else if (mode != CUDNN_RESAMPLE_MAXPOOL) {
          out[in_y] += source[in_x] / counted;
        } else if (source[in_x] > out[in_y] || (keeps_nan && std::isnan(source[in_x]))) {
          out[in_y] = source[in_x];
        }
      }
    }
    return out;
  }

  bool is_forward;
  const TensorInfo &x, &y;
  const Descriptor& settings;
  int64_t mode;
  Windows windows;
};

size_t arity(int64_t mode) {
  if (mode == CUDNN_POINTWISE_BINARY_SELECT) return 3;
  return mode < CUDNN_POINTWISE_EXP || mode == CUDNN_POINTWISE_CMP_GE ? 2 : 1;
}

Values pointwise(const Operation& it, const std::vector<Values>& operands) {
  const Sizes& sizes = it.outputs[0].sizes;
  const int64_t mode = it.settings->integer(CUDNN_ATTR_POINTWISE_MODE);
  if (mode == CUDNN_POINTWISE_GEN_INDEX) {
    Sizes strides(sizes.size());
    strides.at(it.settings->integer(CUDNN_ATTR_POINTWISE_AXIS, -1)) = 1;
    const Sizes indices = offsets_of(sizes, strides);
    return {indices.begin(), indices.end()};
  }
  const auto apply = [&](double x, double b, double t) -> double {
    switch (mode) {
      case CUDNN_POINTWISE_ADD: return x + b;
      case CUDNN_POINTWISE_SUB: return x - b;
      case CUDNN_POINTWISE_MUL: return x * b;
      case CUDNN_POINTWISE_DIV: return x / b;
      case CUDNN_POINTWISE_EXP: return std::exp(x);
      case CUDNN_POINTWISE_LOG: return std::log(x);
      case CUDNN_POINTWISE_IDENTITY: return x;
      case CUDNN_POINTWISE_RELU_FWD: return std::fmax(x, 0);  // only the slowest engines promise to keep a NaN
      case CUDNN_POINTWISE_CMP_GE: return x >= b;
      case CUDNN_POINTWISE_BINARY_SELECT: return t != 0 ? x : b;
      default: throw std::invalid_argument("no such pointwise mode");
    }
  };
  std::vector<Sizes> positions;
  for (const TensorInfo& input : it.inputs) positions.push_back(spread(input.sizes, sizes));
  Values out(it.outputs[0].count());
  for (size_t i = 0; i < out.size(); ++i) {
    const auto operand = [&](size_t k) { return k < operands.size() ? operands[k][positions[k][i]] : 0; };
    out[i] = apply(operand(0), operand(1), operand(2));
  }
  return out;
}

Values matmul(const Operation& it, const Values& a, const Values& b) {
  const auto [rows, depth, columns] = std::tuple(it.inputs[0].sizes[2], it.inputs[0].sizes[3], it.inputs[1].sizes[3]);
  Values out(it.outputs[0].count());
  for (int64_t row = 0; row < std::ssize(out) / columns; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < columns; ++j)
        out[row * columns + j] += a[row * depth + k] * b[(row / rows * depth + k) * columns + j];
    }
  }
  return out;
}

Values reduce(const Operation& it, const Values& x) {
  const bool is_sum = it.settings->integer(CUDNN_ATTR_REDUCTION_OPERATOR) == CUDNN_REDUCE_TENSOR_ADD;
  Values out(it.outputs[0].count(), is_sum ? 0 : -INFINITY);
  for (size_t i = 0; const int64_t target : spread(it.outputs[0].sizes, it.inputs[0].sizes)) {
    out[target] = is_sum ? out[target] + x[i] : std::fmax(out[target], x[i]);
    ++i;
  }
  return out;
}

// The same memory under other sizes and strides.
Values reshape(const Operation& it, const Values& x) {
  std::map<int64_t, double> memory;
  for (size_t i = 0; const int64_t offset : it.inputs[0].offsets()) memory[offset] = x[i++];
  Values out;
  for (const int64_t offset : it.outputs[0].offsets()) out.push_back(memory.at(offset));
  return out;
}

}  // namespace

TensorInfo::TensorInfo(const Descriptor& it)
    : id(it.integer(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
      type(it.integer(CUDNN_ATTR_TENSOR_DATA_TYPE)),
      sizes(it.integers(CUDNN_ATTR_TENSOR_DIMENSIONS)),
      strides(it.integers(CUDNN_ATTR_TENSOR_STRIDES)),
      alignment(it.integer(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)),
      is_virtual(it.integer(CUDNN_ATTR_TENSOR_IS_VIRTUAL) != 0),
      is_by_value(it.integer(CUDNN_ATTR_TENSOR_IS_BY_VALUE) != 0) {
  valid(sizes.size() == 4 && strides.size() == 4, "only tensors of four axes are simulated");
  valid(std::ranges::min(sizes) > 0 && std::ranges::min(strides) > 0, "sizes and strides must be positive");
  valid(alignment > 0 && alignment % item_bytes() == 0, "the alignment is no multiple of the element's size");
  valid(!is_by_value || (!is_virtual && count() == 1), "only one number can be passed by value");
}

int64_t TensorInfo::count() const { return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies()); }

size_t TensorInfo::item_bytes() const {
  if (type == CUDNN_DATA_HALF || type == CUDNN_DATA_BFLOAT16) return 2;
  return type == CUDNN_DATA_BOOLEAN ? 1 : (type == CUDNN_DATA_DOUBLE ? 8 : 4);
}

size_t TensorInfo::extent_bytes() const {
  int64_t last = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * strides[axis];
  return (last + 1) * item_bytes();
}

Sizes TensorInfo::offsets() const { return offsets_of(sizes, strides); }

bool TensorInfo::has_strides_of(bool channels_last) const {
  const auto [c, h, w] = std::tuple(sizes[1], sizes[2], sizes[3]);
  return strides == (channels_last ? Sizes{h * w * c, 1, w * c, c} : Sizes{c * h * w, h * w, w, 1});
}

Operation::Operation(const Descriptor& it) : source(it) {
  const Ports ports = ports_of(it.type);
  for (const int name : ports.inputs) {
    if (it.has(name)) inputs.emplace_back(it[name]);
  }
  outputs.emplace_back(it[ports.output]);
  if (ports.settings >= 0) settings = &it[ports.settings];
  if (ports.alpha < 0) return;
  valid(it.integer(ports.alpha) == 1 && it.integer(ports.beta) == 0, "only alpha 1 and beta 0 are simulated");
  valid(inputs[0].type != CUDNN_DATA_DOUBLE || it.attributes.at(ports.alpha).type == CUDNN_TYPE_DOUBLE,
        "alpha must be a double");
}

bool Operation::is_convolution() const {
  return source.type == kForward || source.type == kBackwardData || source.type == kBackwardFilter;
}

bool Operation::is_pooling() const {
  return settings != nullptr && settings->type == CUDNN_BACKEND_RESAMPLE_DESCRIPTOR;
}

bool Operation::is_pointwise(int mode) const {
  return settings != nullptr && settings->integer(CUDNN_ATTR_POINTWISE_MODE, -1) == mode;
}

void Operation::check() const {
  if (is_convolution()) return Convolution(*this).check();
  if (is_pooling()) return Pooling(*this).check();
  const Sizes& x = inputs[0].sizes;
  const Sizes& y = outputs[0].sizes;
  switch (source.type) {
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
      valid(inputs.size() == arity(settings->integer(CUDNN_ATTR_POINTWISE_MODE)), "the mode takes other operands");
      for (const TensorInfo& input : inputs) valid(broadcasts(input.sizes, y), "an operand does not broadcast");
      return valid(x == y, "the first operand must have the result's sizes");
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
      return valid(x == Sizes{y[0], y[1], y[2], x[3]} && inputs[1].sizes == Sizes{y[0], y[1], x[3], y[3]},
                   "the matrices do not fit each other");
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: return valid(broadcasts(y, x), "the result is no reduction");
    default: return valid(inputs[0].count() == outputs[0].count(), "a reshape changes the number of elements");
  }
}

Values Operation::compute(const std::vector<Values>& operands) const {
  if (is_convolution()) return Convolution(*this).compute(operands[0], operands[1], outputs[0].count());
  if (is_pooling()) return Pooling(*this).compute(operands[0], outputs[0].count());
  switch (source.type) {
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: return pointwise(*this, operands);
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR: return matmul(*this, operands[0], operands[1]);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: return reduce(*this, operands[0]);
    default: return reshape(*this, operands[0]);
  }
}

}  // namespace simulator
