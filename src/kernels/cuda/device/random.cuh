#pragma once

// Each sample comes from the same words of the stream as on the CPU.

#include "elements.cuh"
#include "kernels/formulas/random.h"

namespace sampan::cuda::device {

constexpr int kGroupWords = formulas::kPhiloxGroupWords;
constexpr int kGroupThreads = formulas::kPhiloxGroupBlocks / 2;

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

inline auto philox(Bits seed, Bits offset, Bits number) {
  formulas::PhiloxBlock<OneLane, Bits> block(number, offset);
  unrolled<formulas::kPhiloxRounds>([&](int round) { block.mix(formulas::philox_key(seed, round)); });
  return block;
}

inline Words split_words(Bits a, Bits b) { return {{Word(a), Word(a >> 32), Word(b), Word(b >> 32)}}; }
inline Bits wide_word(const Words& words, int j) { return words[2 * j] | Bits{words[2 * j + 1]} << 32; }

// Two neighbouring blocks give four consecutive words in each half of their group. For each half that has samples,
// calls body(first sample, count, its words, the other half's words, whether it is the second half).
template <int WordsEach, class Body>
void for_each_draw(const RandomCall& call, Body body) {
  const Bits seed = call.key_on_card != nullptr ? call.key_on_card[0] : call.key[0];
  const Bits offset = call.key_on_card != nullptr ? call.key_on_card[1] : call.key[1];
  for_each_number((call.samples * WordsEach + kGroupWords - 1) / kGroupWords * kGroupThreads, [&](Size thread) {
    const auto a = philox(seed, offset, 2 * thread);
    const auto b = philox(seed, offset, 2 * thread + 1);
    const Words halves[] = {split_words(a.first_words(), b.first_words()), split_words(a.last_words(), b.last_words())};
    unrolled<2>([&](int half) {
      const Size first =
          (thread / kGroupThreads * kGroupWords + half * kGroupWords / 2 + thread % kGroupThreads * 4) / WordsEach;
      if (first >= call.samples) return;
      body(first, static_cast<int>(lesser<Size>(4 / WordsEach, call.samples - first)), halves[half], halves[1 - half],
           half == 1);
    });
  });
}

// In [0, 1), from the top bits of sample j.
template <class T>
T fraction(const Words& words, int j) {
  if constexpr (kSame<T, double>) {
    return formulas::double_fraction(wide_word(words, j));
  } else {
    return formulas::float_fraction<OneLane>(words[j]);
  }
}

template <class T>
void uniform(const RandomCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(Real));
  for_each_draw<4 / N>(call, [&](Size first, int count, const Words& words, const Words&, bool) {
    Pack<Real, N> samples;
    unrolled<N>([&](int j) {
      samples[j] =
          formulas::uniform_sample(fraction<Real>(words, j), Real(call.shift), Real(call.scale), Real(call.top));
    });
    write_to<T>(call.out, first, count, samples);
  });
}

template <class T>
void gaussian(const RandomCall& call) {
  using Real = Wide<T>;
  constexpr int N = pack_width(sizeof(Real));
  for_each_draw<4 / N>(call, [&](Size first, int count, const Words& words, const Words& others, bool is_second) {
    Pack<Real, N> samples;
    if constexpr (kSame<T, double>) {
      const auto pair = formulas::normal_double_pair(wide_word(words, 0), wide_word(words, 1), call.shift, call.scale);
      samples = {{pair.first, pair.second}};
    } else {
      const Words& radii = is_second ? others : words;
      const Words& angles = is_second ? words : others;
      unrolled<N>([&](int j) {
        const auto pair =
            formulas::normal_float_pair<OneLane>(radii[j], angles[j], float(call.shift), float(call.scale));
        samples[j] = is_second ? pair.second : pair.first;
      });
    }
    write_to<T>(call.out, first, count, samples);
  });
}

template <class T>
void randint(const RandomCall& call) {
  for_each_draw<4>(call, [&](Size first, int, const Words& words, const Words&, bool) {
    const Bits above_first = formulas::integer_below(call.range, wide_word(words, 0), wide_word(words, 1));
    static_cast<T*>(call.out)[first] = static_cast<T>(call.first + above_first);
  });
}

template <class T>
void bernoulli(const RandomCall& call) {
  for_each_draw<2>(call, [&](Size first, int count, const Words& words, const Words&, bool) {
    Pack<Wide<T>, 2> values = read_from<Wide<T>, 2, T>(call.x, first, count);
    unrolled<2>([&](int j) {
      if (!formulas::is_probability(values[j])) report(call.alarm, values[j]);
      values[j] = formulas::bernoulli_sample(wide_word(words, j), values[j]) ? 1 : 0;
    });
    write_to<T>(call.out, first, count, values);
  });
}

template <class T>
void dropout(const RandomCall& call) {
  using Real = Wide<T>;
  for_each_draw<1>(call, [&](Size first, int count, const Words& words, const Words&, bool) {
    Pack<Real, 4> values = read_from<Real, 4, T>(call.x, first, count);
    unrolled<4>(
        [&](int j) { values[j] = formulas::after_dropout(values[j], words[j], Word(call.range), Real(call.scale)); });
    write_to<T>(call.out, first, count, values);
  });
}

#endif

}  // namespace sampan::cuda::device
