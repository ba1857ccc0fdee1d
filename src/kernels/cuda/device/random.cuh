#pragma once

// Samples from the Philox words of kernels/cpu/philox.h, each from the same words as on the CPU.

#include "elements.cuh"

namespace sampan::cuda::device {

constexpr int kGroupWords = 64;
constexpr int kGroupThreads = 8;

struct RandomCall {
  Size samples;
  const Bits* key_on_card;  // where a replayed graph finds a new one each time; else null
  Bits key[2];
  const void* x;
  void* out;
  double shift;
  double scale;
  double top;
  Bits first;
  Bits range;  // for dropout, the word from which an element is kept
  Alarm alarm;
};

#ifdef __CUDACC_RTC__

using Words = Pack<Word, 4>;

inline Words philox(Bits seed, Bits offset, Bits block) {
  Words c = {{Word(block), Word(block >> 32), Word(offset), Word(offset >> 32)}};
  unrolled<10>([&](int round) {
    const Word key0 = Word(seed) + round * 0x9E3779B9U;
    const Word key1 = Word(seed >> 32) + round * 0xBB67AE85U;
    const Bits p0 = Bits{c[0]} * 0xD2511F53U;
    const Bits p1 = Bits{c[2]} * 0xCD9E8D57U;
    c = {{Word(p1 >> 32) ^ c[1] ^ key0, Word(p1), Word(p0 >> 32) ^ c[3] ^ key1, Word(p0)}};
  });
  return c;
}

// Two neighbouring blocks give four consecutive words in each half of their group. For each half that has samples,
// calls body(first sample, count, its words, the other half's words, whether it is the second half).
template <int WordsEach, class Body>
void for_each_draw(const RandomCall& call, Body body) {
  const Bits seed = call.key_on_card != nullptr ? call.key_on_card[0] : call.key[0];
  const Bits offset = call.key_on_card != nullptr ? call.key_on_card[1] : call.key[1];
  for_each_number((call.samples * WordsEach + kGroupWords - 1) / kGroupWords * kGroupThreads, [&](Size thread) {
    const Words a = philox(seed, offset, 2 * thread);
    const Words b = philox(seed, offset, 2 * thread + 1);
    const Words halves[] = {{{a[0], a[1], b[0], b[1]}}, {{a[2], a[3], b[2], b[3]}}};
    unrolled<2>([&](int half) {
      const Size first =
          (thread / kGroupThreads * kGroupWords + half * kGroupWords / 2 + thread % kGroupThreads * 4) / WordsEach;
      if (first >= call.samples) return;
      body(first, static_cast<int>(lesser<Size>(4 / WordsEach, call.samples - first)), halves[half], halves[1 - half],
           half == 1);
    });
  });
}

inline Bits wide_word(const Words& words, int j) { return words[2 * j] | Bits{words[2 * j + 1]} << 32; }

// In [0, 1), from the top bits of sample j.
template <class T>
T fraction(const Words& words, int j) {
  if constexpr (kSame<T, double>) {
    return static_cast<double>(wide_word(words, j) >> 11) * 0x1p-53;
  } else {
    return static_cast<float>(words[j] >> 8) * 0x1p-24F;
  }
}

template <class T>
void uniform(const RandomCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(Real));
  for_each_draw<4 / N>(call, [&](Size first, int count, const Words& words, const Words&, bool) {
    Pack<Real, N> samples;
    unrolled<N>([&](int j) {
      samples[j] = lesser(Real(call.shift) + fraction<Real>(words, j) * Real(call.scale), Real(call.top));
    });
    write(static_cast<T*>(call.out) + first, 1, count, samples);
  });
}

// Box and Muller's transform.
template <class T>
void gaussian(const RandomCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(Real));
  for_each_draw<4 / N>(call, [&](Size first, int count, const Words& words, const Words& others, bool is_second) {
    Pack<Real, N> samples;
    if constexpr (kSame<T, double>) {
      const double radius = call.scale * sqrt(-2 * log(1 - fraction<double>(words, 0)));
      const double angle = 6.283185307179586 * fraction<double>(words, 1);
      samples = {{call.shift + radius * cos(angle), call.shift + radius * sin(angle)}};
    } else {
      const Words& radii = is_second ? others : words;
      const Words& angles = is_second ? words : others;
      unrolled<N>([&](int j) {
        const float radius = sqrt(-2 * log((static_cast<float>(radii[j] >> 1) + 0.5F) * 0x1p-31F)) * float(call.scale);
        const float half_turns = (fraction<float>(angles, j) - 0.5F) / 2;
        const float cosine = (angles[j] & 1U) != 0 ? -cospif(half_turns) : cospif(half_turns);
        samples[j] = float(call.shift) + radius * (((angles[j] & 2U) != 0) != is_second ? sinpif(half_turns) : cosine);
      });
    }
    write(static_cast<T*>(call.out) + first, 1, count, samples);
  });
}

// The whole part of the range times a 128-bit fraction.
template <class T>
void randint(const RandomCall& call) {
  for_each_draw<4>(call, [&](Size first, int, const Words& words, const Words&, bool) {
    const Bits low = wide_word(words, 0) * call.range;
    const Bits carry = low + __umul64hi(wide_word(words, 1), call.range) < low ? 1 : 0;
    static_cast<T*>(call.out)[first] = static_cast<T>(call.first + __umul64hi(wide_word(words, 0), call.range) + carry);
  });
}

template <class T>
void bernoulli(const RandomCall& call) {
  for_each_draw<2>(call, [&](Size first, int count, const Words& words, const Words&, bool) {
    Pack<Wide<T>, 2> values = read<Wide<T>, 2>(static_cast<const T*>(call.x) + first, 1, count);
    unrolled<2>([&](int j) {
      if (!(values[j] >= 0 && values[j] <= 1)) report(call.alarm, values[j]);
      values[j] = fraction<double>(words, j) < values[j] ? 1 : 0;
    });
    write(static_cast<T*>(call.out) + first, 1, count, values);
  });
}

template <class T>
void dropout(const RandomCall& call) {
  using Real = Wide<T>;
  for_each_draw<1>(call, [&](Size first, int count, const Words& words, const Words&, bool) {
    Pack<Real, 4> values = read<Real, 4>(static_cast<const T*>(call.x) + first, 1, count);
    unrolled<4>([&](int j) { values[j] = words[j] >= call.range ? values[j] * Real(call.scale) : Real(0); });
    write(static_cast<T*>(call.out) + first, 1, count, values);
  });
}

#endif

}  // namespace sampan::cuda::device
