#include "kernels/cpu/declared/creation.h"

#include <algorithm>
#include <cmath>

#include "kernels/cpu/copy.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kTile = 512;
constexpr int64_t kGrain = 32 << 10;

// Sets element i of `out` to term(i), an int64 or a double, converted.
template <class Term>
void tabulate(const Context& context, const Tensor& out, const Term& term) {
  using T = decltype(term(0));
  const ConvertRow convert = row_converter(std::is_integral_v<T> ? DType::int64 : DType::float64, out.dtype());
  const int64_t item = item_size(out.dtype());
  context.parallel_for(out.numel(), kGrain, [&](int64_t begin, int64_t end) {
    T tile[kTile];
    for (int64_t first = begin; first < end; first += kTile) {
      const int64_t count = std::min(kTile, end - first);
      for (int64_t i = 0; i < count; ++i) tile[i] = term(first + i);
      convert(reinterpret_cast<const std::byte*>(tile), sizeof(T), out.bytes() + first * item, item, count);
    }
  });
}

}  // namespace

void progression(const Context& context, Dim count, const Tensor& start, const Tensor& step, DType dtype,
                 const Tensor& out) {
  if (is_floating(start.dtype()) || is_floating(step.dtype())) {
    return tabulate(context, out, [a = start.as_double(), d = step.as_double()](int64_t i) {
      return a + static_cast<double>(i) * d;
    });
  }
  const auto a = static_cast<uint64_t>(start.as_int());  // unsigned: i * d may overflow though the sum does not
  const auto d = static_cast<uint64_t>(step.as_int());
  tabulate(context, out, [=](int64_t i) { return static_cast<int64_t>(a + static_cast<uint64_t>(i) * d); });
}

void arange_length(const Context& context, const Tensor& start, const Tensor& end, const Tensor& step, DType dtype,
                   const Tensor& out) {
  const double a = start.as_double();
  const double b = end.as_double();
  const double d = step.as_double();
  const double steps =
      dtype == DType::float64 ? (b - a) / d : (static_cast<float>(b) - static_cast<float>(a)) / static_cast<float>(d);
  check(std::isfinite(steps) && steps < static_cast<double>(Dim::kLimit),
        "no finite number of steps of {} leads from {} to {}.", d, a, b);
  *out.data<int64_t>() = static_cast<int64_t>(std::max(std::ceil(steps), 0.0));
}

void linspace(const Context& context, const Tensor& start, const Tensor& stop, Dim num, DType dtype,
              const Tensor& out) {
  const double first = start.as_double();
  const double last = stop.as_double();
  const int64_t steps = std::max<int64_t>(num.value() - 1, 1);
  const double step = (last - first) / static_cast<double>(steps);
  // Each half counts from its own end, so that both ends are exact.
  tabulate(context, out, [=](int64_t i) {
    return i <= steps / 2 ? first + static_cast<double>(i) * step : last - static_cast<double>(steps - i) * step;
  });
}

void from_dims(const Context& context, const Shape& values, const Tensor& out) {
  for (size_t i = 0; i < values.size(); ++i) out.data<int64_t>()[i] = values[i].value();
}

}  // namespace sampan::cpu
