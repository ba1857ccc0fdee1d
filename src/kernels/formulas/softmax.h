#pragma once

// Softmax along a line, and the losses on probabilities. `peak` is the line's highest element, and `log_sum` the
// logarithm of the sum of its terms.

#include "kernels/formulas/basics.h"

namespace sampan::formulas {

// Passes over a NaN in `x`, which reaches the result through the sum.
template <class V>
SAMPAN_FORMULA V higher_peak(V x, V peak) {
  return x > peak ? x : peak;
}

// Softmax is each term over the sum of them.
template <class Math, class V>
SAMPAN_FORMULA V softmax_term(V x, V peak) {
  return Math::exp_of_negative(x - peak);
}

template <class V>
SAMPAN_FORMULA V log_probability(V x, V peak, V log_sum) {
  return (x - peak) - log_sum;
}

// `dot` is the sum of y * y_grad over the line.
template <class V>
SAMPAN_FORMULA V softmax_gradient(V y, V y_grad, V dot) {
  return y * (y_grad - dot);
}

// `sum` is that of y_grad over the line.
template <class Math, class V>
SAMPAN_FORMULA V log_softmax_gradient(V y, V y_grad, V sum) {
  return y_grad - Math::exp_of_negative(y) * sum;
}

// Of a line whose label picks `x`.
template <class T>
SAMPAN_FORMULA T cross_entropy_loss(T x, T peak, T log_sum) {
  return (peak - x) + log_sum;
}

// What a mean of weighted losses divides by. If all labels are ignored, the mean is zero.
template <class T>
SAMPAN_FORMULA T mean_loss_divisor(T total_weight) {
  return total_weight != 0 ? total_weight : T(1);
}

// The gradient of one line's loss, where `weight` is that of its label.
template <class T>
SAMPAN_FORMULA T line_loss_gradient(T upstream, T weight, T divisor) {
  return upstream * weight / divisor;
}

template <class T>
SAMPAN_FORMULA T cross_entropy_gradient(T probability, bool is_picked, T line_gradient) {
  return (is_picked ? probability - 1 : probability) * line_gradient;
}

template <class T>
SAMPAN_FORMULA T binary_cross_entropy_loss(T p, T label) {
  constexpr T kLowestLog = -100;  // keeps the loss of a certain and wrong prediction finite
  const T log_no = log1p(-p);
  const T log_yes = log(p);
  return (label - 1) * (log_no < kLowestLog ? kLowestLog : log_no) -
         label * (log_yes < kLowestLog ? kLowestLog : log_yes);
}

}  // namespace sampan::formulas
