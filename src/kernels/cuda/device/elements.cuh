#pragma once

// Element types, conversions, and the ways to memory.

#include "arguments.cuh"

#ifdef __CUDACC_RTC__
namespace sampan::cuda::device {

using formulas::infinity, formulas::kIsFloat, formulas::kSame, formulas::OneLane;

struct Float16 {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};
template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T real;
  T imaginary;

  Complex() = default;
  Complex(T real, T imaginary = 0) : real(real), imaginary(imaginary) {}
};

template <class T>
constexpr bool kIsHalf = kSame<T, Float16> || kSame<T, BFloat16>;
template <class T>
constexpr bool kIsComplex = kSame<T, Complex<float>> || kSame<T, Complex<double>>;

template <class Call>
Call parameter_of(void (*function)(const Call&));

inline float to_float(Float16 x) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(x.bits));
  return value;
}
inline float to_float(BFloat16 x) { return __uint_as_float(Word{x.bits} << 16); }

template <class Half>
Half to_half(float x) {
  Half half;
  if constexpr (kSame<Half, Float16>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
  } else {
    const Word word = __float_as_uint(x);
    half.bits = static_cast<unsigned short>((x != x ? word | 0x400000U : word + 0x7fffU + ((word >> 16) & 1U)) >> 16);
  }
  return half;
}

// What `sampan::convert` does on the host, also out of range.
template <class To, class From>
To convert(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return convert<To>(to_float(x));
  } else if constexpr (kIsComplex<From> && kIsComplex<To>) {
    return {static_cast<decltype(To::real)>(x.real), static_cast<decltype(To::real)>(x.imaginary)};
  } else if constexpr (kIsComplex<From> && kSame<To, bool>) {
    return x.real != 0 || x.imaginary != 0;
  } else if constexpr (kIsComplex<From>) {
    return convert<To>(x.real);
  } else if constexpr (kIsComplex<To>) {
    return {static_cast<decltype(To::real)>(x), 0};
  } else if constexpr (kIsHalf<To>) {
    return to_half<To>(static_cast<float>(x));
  } else if constexpr (kSame<To, bool>) {
    return x != 0;
  } else if constexpr (kIsFloat<From> && !kIsFloat<To>) {
    constexpr Size lowest = sizeof(To) == 8 ? -0x7fffffffffffffffLL - 1 : -0x80000000LL;
    return static_cast<To>(x >= static_cast<From>(lowest) && x < -static_cast<From>(lowest) ? static_cast<Size>(x)
                                                                                            : lowest);
  } else {
    return static_cast<To>(x);
  }
}

// The type in which floating elements are computed.
template <class T>
auto widen(T x) {
  if constexpr (kIsHalf<T>) {
    return to_float(x);
  } else {
    return x;
  }
}
template <class T>
using Wide = decltype(widen(T{}));

template <class T>
T lesser(T a, T b) {
  return a < b ? a : b;
}

// For 0 <= n.
inline Size operator/(Size n, const Divisor& divisor) {
  return static_cast<Size>((__umul64hi(static_cast<Bits>(n), divisor.multiplier) + static_cast<Bits>(n)) >>
                           divisor.shift);
}
inline Size operator%(Size n, const Divisor& divisor) { return n - n / divisor * divisor.value; }

template <class T>
T real_at(const Array& array, Size i) {
  switch (array.type) {
    case kFloat16: return to_float(static_cast<const Float16*>(array.data)[i]);
    case kBFloat16: return to_float(static_cast<const BFloat16*>(array.data)[i]);
    case kFloat32: return static_cast<const float*>(array.data)[i];
    default: return static_cast<T>(static_cast<const double*>(array.data)[i]);
  }
}
template <class T>
T real_or(const Array& array, Size i, T missing) {
  return array.data != nullptr ? real_at<T>(array, i) : missing;
}

inline Size integer_at(const Array& array, Size i) {
  switch (array.type) {
    case kInt64: return static_cast<const Size*>(array.data)[i];
    case kInt32: return static_cast<const int*>(array.data)[i];
    case kInt16: return static_cast<const short*>(array.data)[i];
    case kInt8: return static_cast<const signed char*>(array.data)[i];
    default: return static_cast<const unsigned char*>(array.data)[i];
  }
}

// A floating value goes to a floating array, and any other to one of integers or bools.
template <class T>
void put(const Array& array, Size i, T value) {
  const auto as = [&](auto converted) { static_cast<decltype(converted)*>(array.data)[i] = converted; };
  if constexpr (kIsFloat<T>) {
    switch (array.type) {
      case kFloat16: return as(convert<Float16>(value));
      case kBFloat16: return as(convert<BFloat16>(value));
      case kFloat32: return as(convert<float>(value));
      default: return as(convert<double>(value));
    }
  } else {
    switch (array.type) {
      case kInt64: return as(convert<Size>(value));
      case kInt32: return as(convert<int>(value));
      case kInt16: return as(convert<short>(value));
      case kBool: return as(convert<bool>(value));
      default: return as(convert<unsigned char>(value));
    }
  }
}

inline void report(const Alarm& alarm, double real, Size first = 0, Size second = 0, Size third = 0) {
  // Millions of threads may come here, and atomics on the host's memory would cross the bus one at a time.
  if (alarm.fault == nullptr || *static_cast<volatile int*>(&alarm.fault->rule) != 0) return;
  if (atomicCAS(&alarm.fault->rule, 0, alarm.rule) != 0) return;
  alarm.fault->real = real;
  alarm.fault->integers[0] = first;
  alarm.fault->integers[1] = second;
  alarm.fault->integers[2] = third;
}

// N values in registers. Index it only in loops that are unrolled.
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Pack {
  T items[N];

  T& operator[](int j) { return items[j]; }
  const T& operator[](int j) const { return items[j]; }
};

template <int N, class Body>
void unrolled(Body body) {
#pragma unroll
  for (int j = 0; j < N; ++j) body(j);
}

template <class T, int N>
bool is_whole_pack(const T* first, Size step, int count) {
  return step == 1 && count == N && reinterpret_cast<Bits>(first) % alignof(Pack<T, N>) == 0;
}

// The compiler would merge a plain assignment with the branch beside it, an element at a time. These intrinsics have
// the default cache policy, and stay whole.
template <class P>
P load_whole(const P* source) {
  P pack;
  if constexpr (sizeof(P) < 8) {
    pack = *source;
  } else if constexpr (sizeof(P) == 8) {
    const uint2 words = __ldca(reinterpret_cast<const uint2*>(source));
    memcpy(&pack, &words, sizeof pack);
  } else {
    uint4 words[sizeof(P) / 16];
    unrolled<sizeof(P) / 16>([&](int j) { words[j] = __ldca(reinterpret_cast<const uint4*>(source) + j); });
    memcpy(&pack, words, sizeof pack);
  }
  return pack;
}

template <class P>
void store_whole(P* target, const P& pack) {
  if constexpr (sizeof(P) < 8) {
    *target = pack;
  } else if constexpr (sizeof(P) == 8) {
    uint2 words;
    memcpy(&words, &pack, sizeof pack);
    __stwb(reinterpret_cast<uint2*>(target), words);
  } else {
    uint4 words[sizeof(P) / 16];
    memcpy(words, &pack, sizeof pack);
    unrolled<sizeof(P) / 16>([&](int j) { __stwb(reinterpret_cast<uint4*>(target) + j, words[j]); });
  }
}

// `count` elements, `step` apart, with one instruction where they allow it. The rest of the pack repeats the first.
template <class To, int N, class T>
Pack<To, N> read(const T* first, Size step, int count) {
  Pack<T, N> stored;
  if (is_whole_pack<T, N>(first, step, count)) {
    stored = load_whole(reinterpret_cast<const Pack<T, N>*>(first));
  } else {
    const T head = *first;
    unrolled<N>([&](int j) { stored[j] = j > 0 && j < count && step != 0 ? first[j * step] : head; });
  }
  Pack<To, N> values;
  unrolled<N>([&](int j) { values[j] = convert<To>(stored[j]); });
  return values;
}

template <class T, class From, int N>
void write(T* first, Size step, int count, const Pack<From, N>& values) {
  Pack<T, N> stored;
  unrolled<N>([&](int j) { stored[j] = convert<T>(values[j]); });
  if (is_whole_pack<T, N>(first, step, count)) {
    store_whole(reinterpret_cast<Pack<T, N>*>(first), stored);
  } else {
    unrolled<N>([&](int j) {
      if (j < count) first[j * step] = stored[j];
    });
  }
}

// The same for consecutive elements of type T, from number `first` on.
template <class To, int N, class T>
Pack<To, N> read_from(const void* data, Size first, int count) {
  return read<To, N>(static_cast<const T*>(data) + first, 1, count);
}
template <class To, int N, class T>
Pack<To, N> read_or(const void* data, Size first, int count, To missing) {
  if (data != nullptr) return read_from<To, N, T>(data, first, count);
  Pack<To, N> values;
  unrolled<N>([&](int j) { values[j] = missing; });
  return values;
}
template <class T, class From, int N>
void write_to(void* data, Size first, int count, const Pack<From, N>& values) {
  write(static_cast<T*>(data) + first, 1, count, values);
}

// Shares the numbers below `count` among the threads of a grid of any size.
//
// Loops like this one are kept from being unrolled, which would only lengthen the wait for the compiler.
template <class Body>
void for_each_number(Size count, Body body) {
#pragma unroll 1
  for (Size i = Size{blockIdx.x} * kThreads + threadIdx.x; i < count; i += Size{gridDim.x} * kThreads) body(i);
}

// Calls body(first, count) for the packs of `size` consecutive elements.
template <int N, class Body>
void for_each_pack(Size size, Body body) {
  for_each_number((size + N - 1) / N, [&](Size i) { body(i * N, static_cast<int>(lesser<Size>(N, size - i * N))); });
}

// For a launch that works on `count` tensors, each of which has the pieces from its `first_piece` on. A piece is a pack
// for each thread of a block. Calls body(tensor, the number of a pack in it, which may be past its end).
template <class Item, int Room, class Body>
void for_each_piece(const Item (&tensors)[Room], int count, Size pieces, Body body) {
  static_assert((Room & (Room - 1)) == 0);
#pragma unroll 1
  for (Size piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
    int number = 0;
#pragma unroll 1
    for (int step = Room / 2; step > 0; step /= 2) {
      if (number + step < count && tensors[number + step].first_piece <= piece) number += step;
    }
    body(tensors[number], (piece - tensors[number].first_piece) * kThreads + threadIdx.x);
  }
}

}  // namespace sampan::cuda::device
#endif
