#pragma once

// Pooling with any windows. A thread computes one element, also of a gradient, so no sum depends on an order.

#include "elements.cuh"

namespace sampan::cuda::device {

struct WindowAxis {
  Divisor in;
  Divisor out;
  Divisor stride;
  Size size;  // zero where the windows share the input as evenly as they can
  Size before;
  Size after;
};

// Images are [image, three spatial axes, channel]. With channels first, each plane is an image of one channel.
struct Windows {
  WindowAxis axes[3];
  Divisor channels;
  Size pixels;
  Size pooled_pixels;
  bool exclusive;
};

struct PoolCall {
  Windows windows;
  Size count;
  const void* x;
  const void* values;
  int* mask;
  void* out;
};

#ifdef __CUDACC_RTC__

struct Span {
  Size begin;
  Size end;
  Size counted;  // by an average
};

inline Span window_at(const WindowAxis& axis, Size i, bool exclusive) {
  const Size in = axis.in.value;
  if (axis.size == 0) {
    const Size begin = i * in / axis.out;
    const Size end = ((i + 1) * in + axis.out.value - 1) / axis.out;
    return {begin, end, end - begin};
  }
  const Size first = i * axis.stride.value - axis.before;
  const Size last = first + axis.size;
  const Size begin = first < 0 ? 0 : lesser(first, in);
  const Size end = last < 0 ? 0 : lesser(last, in);
  return {begin, end, exclusive ? end - begin : lesser(last, in + axis.after) - first};
}

// The windows that hold a position.
inline Span windows_over(const WindowAxis& axis, Size position) {
  const Size out = axis.out.value;
  if (axis.size == 0) return {position * out / axis.in, ((position + 1) * out + axis.in.value - 1) / axis.in, 0};
  const Size padded = position + axis.before;
  return {padded < axis.size ? 0 : (padded - axis.size) / axis.stride + 1, lesser(padded / axis.stride + 1, out), 0};
}

// Where the element with a number lies, in a pooled tensor or in a full one.
struct Pixel {
  Pixel(const Windows& windows, Size number, bool is_pooled) {
    Size rest = number / windows.channels;
    channel = number - rest * windows.channels.value;
    unrolled<3>([&](int back) {
      const Divisor& size = is_pooled ? windows.axes[2 - back].out : windows.axes[2 - back].in;
      const Size outer = rest / size;
      at[2 - back] = rest - outer * size.value;
      rest = outer;
    });
    image = rest;
  }

  Size image;
  Size at[3];
  Size channel;
};

// Calls body(depth, row, column) in row-major order. Unrolled, the loops would run out of registers.
template <class Body>
void for_each_in(const Span (&box)[3], Body body) {
#pragma unroll 1
  for (Size depth = box[0].begin; depth < box[0].end; ++depth) {
#pragma unroll 1
    for (Size row = box[1].begin; row < box[1].end; ++row) {
#pragma unroll 1
      for (Size column = box[2].begin; column < box[2].end; ++column) body(depth, row, column);
    }
  }
}

// Calls body(pixel, position in x) for the window of a pooled element, and returns what an average divides by.
template <class Real, class Body>
Real for_each_in_window(const Windows& windows, Size number, Body body) {
  const Pixel it(windows, number, true);
  Span box[3];
  unrolled<3>([&](int axis) { box[axis] = window_at(windows.axes[axis], it.at[axis], windows.exclusive); });
  for_each_in(box, [&](Size depth, Size row, Size column) {
    const Size pixel = (depth * windows.axes[1].in.value + row) * windows.axes[2].in.value + column;
    body(pixel, (it.image * windows.pixels + pixel) * windows.channels.value + it.channel);
  });
  return static_cast<Real>(box[0].counted) * static_cast<Real>(box[1].counted) * static_cast<Real>(box[2].counted);
}

template <class T>
T lowest() {
  if constexpr (kSame<T, double>) {
    return -1.7976931348623157e308;
  } else {
    return convert<T>(-3.4028234663852886e38F);
  }
}

// Finds each window's first NaN, or else its first maximum. `mask` gets its pixel, and `out` the element that `values`,
// or else x, has there.
template <class T>
void max_pool(const PoolCall& call) {
  for_each_number(call.count, [&](Size number) {
    Size found = -1;
    Size source = 0;
    Wide<T> best = 0;
    for_each_in_window<float>(call.windows, number, [&](Size pixel, Size position) {
      const Wide<T> value = widen(static_cast<const T*>(call.x)[position]);
      if (found >= 0 && (best != best || value <= best)) return;
      found = pixel;
      source = position;
      best = value;
    });
    if (call.mask != nullptr) call.mask[number] = static_cast<int>(found);
    if (call.out == nullptr) return;
    T& out = static_cast<T*>(call.out)[number];
    if (call.values != nullptr) {
      out = found < 0 ? convert<T>(0.0F) : static_cast<const T*>(call.values)[source];
    } else {
      out = found < 0 ? lowest<T>() : convert<T>(best);
    }
  });
}

template <class T>
void avg_pool(const PoolCall& call) {
  for_each_number(call.count, [&](Size number) {
    Wide<T> sum = 0;
    const Wide<T> counted = for_each_in_window<Wide<T>>(
        call.windows, number, [&](Size, Size position) { sum += widen(static_cast<const T*>(call.x)[position]); });
    static_cast<T*>(call.out)[number] = convert<T>(counted > 0 ? sum / counted : Wide<T>(0));
  });
}

// `values` is the gradient of a maximum if there is a `mask`, and else of an average.
template <class T>
void pool_grad(const PoolCall& call) {
  const Windows& windows = call.windows;
  for_each_number(call.count, [&](Size number) {
    const Pixel it(windows, number, false);
    const Size pixel = (it.at[0] * windows.axes[1].in.value + it.at[1]) * windows.axes[2].in.value + it.at[2];
    Span box[3];
    unrolled<3>([&](int axis) { box[axis] = windows_over(windows.axes[axis], it.at[axis]); });
    const auto counted = [&](int axis, Size i) {
      return static_cast<Wide<T>>(window_at(windows.axes[axis], i, windows.exclusive).counted);
    };
    Wide<T> sum = 0;
    for_each_in(box, [&](Size depth, Size row, Size column) {
      const Size window = (depth * windows.axes[1].out.value + row) * windows.axes[2].out.value + column;
      const Size position = (it.image * windows.pooled_pixels + window) * windows.channels.value + it.channel;
      if (call.mask != nullptr && call.mask[position] != pixel) return;
      const Wide<T> grad = widen(static_cast<const T*>(call.values)[position]);
      sum += call.mask != nullptr ? grad : grad / (counted(0, depth) * counted(1, row) * counted(2, column));
    });
    static_cast<T*>(call.out)[number] = convert<T>(sum);
  });
}

#endif

}  // namespace sampan::cuda::device
