// The strided copy that packs the operands of products and convolutions.

#include <utility>

#include "kernels/cpu/matrix/blocks.h"
#include "kernels/cpu/simd/vec.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

// Shuffles are cheapest within 16 bytes, so a transpose works inside such groups first, and then moves whole groups.
template <class T>
constexpr int kGroup = 16 / sizeof(T);

// Interleaves the lower or the upper halves of each group of `a` and `b`.
template <class T, int Upper, int... I>
inline Vec<T> interleave(Vec<T> a, Vec<T> b, std::integer_sequence<int, I...>) {
  constexpr int kSize = kGroup<T>;
  return __builtin_shufflevector(a, b, (I / kSize * kSize + Upper * kSize / 2 + I % kSize / 2 + I % 2 * kLanes<T>)...);
}

// Of `a` and `b` in turn, the even or the odd runs of `Run` lanes.
template <class T, int Run, int Odd, int... I>
inline Vec<T> alternate(Vec<T> a, Vec<T> b, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(a, b, ((I & Run ? kLanes<T> + I - Run : I) + Odd * Run)...);
}

template <class T, int Distance = 1>
[[gnu::always_inline]] inline void transpose(Vec<T> (&rows)[kLanes<T>]) {
  if constexpr (Distance < kLanes<T>) {
    constexpr std::make_integer_sequence<int, kLanes<T>> kAll;
    constexpr int kApart = Distance < kGroup<T> ? kGroup<T> / 2 / Distance : Distance;
#pragma GCC unroll 16
    for (int i = 0; i < kLanes<T>; ++i) {
      if ((i & kApart) != 0) continue;
      const Vec<T> a = rows[i];
      const Vec<T> b = rows[i + kApart];
      if constexpr (Distance < kGroup<T>) {
        rows[i] = interleave<T, 0>(a, b, kAll);
        rows[i + kApart] = interleave<T, 1>(a, b, kAll);
      } else {
        rows[i] = alternate<T, Distance, 0>(a, b, kAll);
        rows[i + kApart] = alternate<T, Distance, 1>(a, b, kAll);
      }
    }
    transpose<T, 2 * Distance>(rows);
  }
}

// Here and below, a ragged end is covered by a last step that overlaps the one before.
inline int64_t next_step(int64_t at, int64_t step, int64_t size) {
  return at + step >= size ? size : smaller(at + step, size - step);
}

// The source is contiguous along `read`, and the target along `write`.
template <class T>
void copy_transposing(const T* source, T* target, CopyAxis read, CopyAxis write) {
  constexpr int kSide = kLanes<T>;
  const int64_t reads = smaller(kSide, read.size);
  const int64_t writes = smaller(kSide, write.size);
  for (int64_t w = 0; w < write.size; w = next_step(w, kSide, write.size)) {
    for (int64_t r = 0; r < read.size; r = next_step(r, kSide, read.size)) {
      const T* from = source + w * write.source_stride + r;
      T* to = target + r * read.target_stride + w;
      if (reads == kSide && writes == kSide) {
        Vec<T> rows[kSide];
#pragma GCC unroll 16
        for (int i = 0; i < kSide; ++i, from += write.source_stride) rows[i] = load(from);
        transpose<T>(rows);
#pragma GCC unroll 16
        for (int i = 0; i < kSide; ++i, to += read.target_stride) store(to, rows[i]);
      } else {
        Vec<T> rows[kSide];
        for (int i = 0; i < kSide; ++i) {
          rows[i] = i < writes ? load_partial(from + i * write.source_stride, reads) : Vec<T>{};
        }
        transpose<T>(rows);
        if (writes == kSide) {
          for (int i = 0; i < reads; ++i) store(to + i * read.target_stride, rows[i]);
        } else {
          for (int i = 0; i < reads; ++i) store_partial(to + i * read.target_stride, rows[i], writes);
        }
      }
    }
  }
}

// Both are contiguous along `size`. Rows are often short, so the width of a move is chosen once for all of them.
template <class T, int Piece = kLanes<T>>
void copy_rows(const T* source, T* target, CopyAxis outer, CopyAxis rows, int64_t size) {
  if constexpr (Piece > 1) {
    if (size < Piece) return copy_rows<T, Piece / 2>(source, target, outer, rows, size);
  }
  typedef T Move __attribute__((vector_size(Piece * sizeof(T)), aligned(sizeof(T)), may_alias));  // NOLINT
  const int64_t last = size - Piece;
  for (int64_t i = 0; i < outer.size; ++i) {
    const T* from = source + i * outer.source_stride;
    T* to = target + i * outer.target_stride;
    for (int64_t j = 0; j < rows.size; ++j, from += rows.source_stride, to += rows.target_stride) {
      *reinterpret_cast<Move*>(to) = *reinterpret_cast<const Move*>(from);
      for (int64_t at = Piece; at < last; at += Piece) {
        *reinterpret_cast<Move*>(to + at) = *reinterpret_cast<const Move*>(from + at);
      }
      *reinterpret_cast<Move*>(to + last) = *reinterpret_cast<const Move*>(from + last);
    }
  }
}

// The even lanes of a, then the odd lanes of b.
template <class T, int... I>
inline Vec<T> every_other(Vec<T> a, Vec<T> b, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(a, b, (2 * I + (2 * I >= kLanes<T>))...);
}

// Puts the lower half of `values` in the even lanes of `kept`, or the upper half in the odd lanes.
template <class T, int Odd, int... I>
inline Vec<T> spread(Vec<T> values, Vec<T> kept, std::integer_sequence<int, I...>) {
  return __builtin_shufflevector(values, kept, (I % 2 == Odd ? (Odd * kLanes<T> + I) / 2 : kLanes<T> + I)...);
}

// A stride of 2 has vector code on either side. The second vector starts one early, so as to end on the last element.
template <class T>
inline void copy_line(const T* source, T* target, CopyAxis line) {
  constexpr std::make_integer_sequence<int, kLanes<T>> kAll;
  if (line.source_stride == 2 && line.target_stride == 1 && line.size >= kLanes<T>) {
    for (int64_t i = 0; i < line.size; i = next_step(i, kLanes<T>, line.size)) {
      store(target + i, every_other<T>(load(source + 2 * i), load(source + 2 * i + kLanes<T> - 1), kAll));
    }
  } else if (line.source_stride == 1 && line.target_stride == 2 && line.size >= kLanes<T>) {
    for (int64_t i = 0; i < line.size; i = next_step(i, kLanes<T>, line.size)) {
      const Vec<T> upper = spread<T, 1>(load(source + i), load(target + 2 * i + kLanes<T> - 1), kAll);
      store(target + 2 * i, spread<T, 0>(load(source + i), load(target + 2 * i), kAll));
      store(target + 2 * i + kLanes<T> - 1, upper);
    }
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < line.size; ++i) target[i * line.target_stride] = source[i * line.source_stride];
  }
}

inline void exchange(CopyAxis& a, CopyAxis& b) {
  const CopyAxis kept = a;
  a = b;
  b = kept;
}

inline bool is_denser(CopyAxis a, CopyAxis b) {
  return a.size > 1 && (b.size == 1 || a.target_stride < b.target_stride);
}

// Folds `outer` into `inner` if both sides cross them evenly, or if there is nothing to `inner`.
inline void merge(CopyAxis& outer, CopyAxis& inner) {
  if (inner.size == 1) return exchange(outer, inner);
  if (outer.source_stride != inner.size * inner.source_stride) return;
  if (outer.target_stride != inner.size * inner.target_stride) return;
  inner.size *= outer.size;
  outer.size = 1;
}

}  // namespace

template <class T>
void copy_box(const T* source, T* target, CopyAxis first, CopyAxis second, CopyAxis third) {
  if (first.size <= 0 || second.size <= 0 || third.size <= 0) return;
  // The axis along which the target is densest goes last. The caller's order decides the rest.
  if (is_denser(first, second) && is_denser(first, third)) exchange(first, second);
  if (is_denser(second, third)) exchange(second, third);
  merge(first, second);
  merge(second, third);

  if (third.target_stride == 1 && third.source_stride == 1) return copy_rows(source, target, first, second, third.size);
  if (first.size > 1 && first.source_stride == 1) exchange(first, second);
  const bool transposes = third.target_stride == 1 && second.source_stride == 1 &&
                          smaller(second.size, kLanes<T>) * smaller(third.size, kLanes<T>) >= 3 * kLanes<T> - 4;
  for (int64_t i = 0; i < first.size; ++i, source += first.source_stride, target += first.target_stride) {
    if (transposes) {
      copy_transposing(source, target, second, third);
    } else {
      for (int64_t j = 0; j < second.size; ++j) {
        copy_line(source + j * second.source_stride, target + j * second.target_stride, third);
      }
    }
  }
}

template void copy_box(const float*, float*, CopyAxis, CopyAxis, CopyAxis);
template void copy_box(const double*, double*, CopyAxis, CopyAxis, CopyAxis);

}  // namespace sampan::cpu::SAMPAN_ISA
