// What NVRTC builds in, for the host's compiler. It includes no standard header, as those take longer than the kernel.

#define __CUDACC_RTC__
#define __global__
#define __launch_bounds__(threads)
#define __grid_constant__
#define __shared__ static  // blocks run one at a time
#define threadIdx (builtins->thread)
#define blockIdx (builtins->block)
#define gridDim (builtins->grid)
#define memcpy __builtin_memcpy

static simulator::Builtins* builtins;
extern "C" [[gnu::visibility("hidden")]] char __ehdr_start[], _end[];

// The compiler's sanitizers call these for each access to memory, and for a misaligned one.
#define ACCESS(kind, bytes)                                                                   \
  extern "C" [[gnu::no_sanitize("all")]] void __asan_##kind##bytes##_noabort(void* address) { \
    builtins->check_access(address, bytes);                                                   \
  }
#define ACCESSES(kind)                                                                              \
  ACCESS(kind, 1);                                                                                  \
  ACCESS(kind, 2);                                                                                  \
  ACCESS(kind, 4);                                                                                  \
  ACCESS(kind, 8);                                                                                  \
  ACCESS(kind, 16);                                                                                 \
  extern "C" [[gnu::no_sanitize("all")]] void __asan_##kind##N_noabort(void* address, long bytes) { \
    builtins->check_access(address, bytes);                                                         \
  }
ACCESSES(load)
ACCESSES(store)
extern "C" void __asan_handle_no_return() {}
extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { builtins->fault("a misaligned access"); }

inline void __syncthreads() { builtins->synchronize_block(); }
inline unsigned __shfl_xor_sync(unsigned lanes, unsigned value, int flipped_bits) {
  if (lanes != ~0U) builtins->fault("a shuffle among part of a warp");
  return builtins->shuffle_xor(value, flipped_bits);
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

// A thread runs until it waits for others, so plain code is atomic.
template <class T>
T atomicCAS(T* target, T expected, T value) {
  const T old = *target;
  if (old == expected) *target = value;
  return old;
}
template <class T>
T atomicAdd(T* target, T value) {
  const T old = *target;
  *target = old + value;
  return old;
}
template <class T>
T atomicMax(T* target, T value) {
  const T old = *target;
  *target = old < value ? value : old;
  return old;
}

#define UNARY(name)                                             \
  inline float name(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name)                                                        \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
// clang-format off
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(ceil) UNARY(cos) UNARY(cosh) UNARY(erf)
UNARY(exp) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(rint)
UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmod) BINARY(hypot) BINARY(pow)
inline bool signbit(double x) { return __builtin_signbit(x); }
// clang-format on
