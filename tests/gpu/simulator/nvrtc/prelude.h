// What NVRTC builds in, for the host's compiler. It includes no standard header, as those take longer than the kernel.

#define __CUDACC_RTC__
#define __global__
#define __launch_bounds__(threads)
#define __grid_constant__
#define __shared__ static  // blocks run one at a time
#define threadIdx (builtins()->thread)
#define blockIdx (builtins()->block)
#define gridDim (builtins()->grid)
#define memcpy __builtin_memcpy

#define UNWATCHED [[gnu::no_sanitize("all")]]

static simulator::Builtins* given_builtins;
UNWATCHED inline simulator::Builtins* builtins() { return given_builtins; }
UNWATCHED inline void set_builtins(simulator::Builtins* given) { given_builtins = given; }
extern "C" [[gnu::visibility("hidden")]] char __ehdr_start[], _end[];

// The compiler's sanitizers call these for each access to memory, and for a misaligned one. AddressSanitizer's calls
// would leave out a write that follows a read.
#define ACCESS(name, bytes, writes, ...)                                  \
  extern "C" UNWATCHED void __tsan_##name(void* address, ##__VA_ARGS__) { \
    given_builtins->check_access(address, bytes, writes);                 \
  }
#define ACCESSES(kind, writes)  \
  ACCESS(kind##1, 1, writes);   \
  ACCESS(kind##2, 2, writes);   \
  ACCESS(kind##4, 4, writes);   \
  ACCESS(kind##8, 8, writes);   \
  ACCESS(kind##16, 16, writes); \
  ACCESS(kind##_range, bytes, writes, long bytes)
ACCESSES(read, false)
ACCESSES(write, true)
extern "C" void __tsan_init() {}

// Shared memory is never initialised, so the guard of a static always says that it has been.
extern "C" unsigned char __tsan_atomic8_load(const volatile void*, int) { return 1; }
extern "C" int __cxa_guard_acquire(long long*) { return 0; }
extern "C" void __cxa_guard_release(long long*) {}

extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { builtins()->fault("a misaligned access"); }

inline void __syncthreads() { builtins()->synchronize_block(); }
inline unsigned __shfl_xor_sync(unsigned lanes, unsigned value, int flipped_bits) {
  if (lanes != ~0U) builtins()->fault("a shuffle among part of a warp");
  return builtins()->shuffle_xor(value, flipped_bits);
}

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
template <class T>
T __ldca(const T* source) {
  return *source;
}
template <class T>
void __stwb(T* target, T value) {
  *target = value;
}

// Inline assembly is turned into calls of these.
inline float ptx_cvt_f32_f16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short ptx_cvt_rn_f16_f32(float x) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(x));
}

// A thread runs until it waits for others, so plain code is atomic. To the search for races it is only a read, which
// conflicts with a plain write and with nothing else.
template <class T>
UNWATCHED T replace_unseen(T* target, T old, T value) {
  *target = value;
  return old;
}
template <class T>
T atomicCAS(T* target, T expected, T value) {
  const T old = *target;
  return replace_unseen(target, old, old == expected ? value : old);
}
template <class T>
T atomicAdd(T* target, T value) {
  const T old = *target;
  return replace_unseen(target, old, old + value);
}
template <class T>
T atomicMax(T* target, T value) {
  const T old = *target;
  return replace_unseen(target, old, old < value ? value : old);
}

// A card's own functions are a few units in the last place off, also where the true result is a whole number. These
// lose up to two, but keep zeros, infinities and powers of two.
template <class Bits, class T>
UNWATCHED T roughly(T x, int fraction_bits) {
  const Bits bits = __builtin_bit_cast(Bits, x);
  const Bits fraction = bits & ((Bits{1} << fraction_bits) - 1);
  return x != x ? x : __builtin_bit_cast(T, bits - fraction % 3);
}
inline float roughly(float x) { return roughly<unsigned>(x, 23); }
inline double roughly(double x) { return roughly<unsigned long>(x, 52); }

#define UNARY(name, finish)                                             \
  inline float name(float x) { return finish(__builtin_##name##f(x)); } \
  inline double name(double x) { return finish(__builtin_##name(x)); }
#define BINARY(name, finish)                                                        \
  inline float name(float x, float y) { return finish(__builtin_##name##f(x, y)); } \
  inline double name(double x, double y) { return finish(__builtin_##name(x, y)); }
#define EXACT(name) UNARY(name, )
#define ROUGH(name) UNARY(name, roughly)
// clang-format off
EXACT(ceil) EXACT(fabs) EXACT(floor) EXACT(logb) EXACT(rint) EXACT(sqrt) EXACT(trunc)
ROUGH(acos) ROUGH(acosh) ROUGH(asin) ROUGH(asinh) ROUGH(atan) ROUGH(atanh) ROUGH(cos) ROUGH(cosh) ROUGH(erf) ROUGH(erfc)
ROUGH(exp) ROUGH(expm1) ROUGH(log) ROUGH(log10) ROUGH(log1p) ROUGH(log2) ROUGH(sin) ROUGH(sinh)
ROUGH(tan) ROUGH(tanh)
BINARY(copysign, ) BINARY(fmod, ) BINARY(atan2, roughly) BINARY(hypot, roughly) BINARY(pow, roughly)
inline bool signbit(double x) { return __builtin_signbit(x); }
// clang-format on
