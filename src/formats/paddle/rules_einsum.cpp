#include <algorithm>

#include "formats/paddle/rules.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle::rules {
namespace {

// A tensor with a label for each axis.
struct Term {
  Tensor tensor;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }

  // Its axes in the order of `order`, summed over those that are not in it.
  Term arranged(const std::string& order) const {
    IntList permutation;
    IntList summed;
    for (const char label : order) {
      check(has(label), "the equation gives the label {}, which no operand has.", std::string(1, label));
      permutation.push_back(static_cast<int64_t>(labels.find(label)));
    }
    for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
      if (order.find(labels[axis]) != std::string::npos) continue;
      summed.push_back(std::ssize(permutation));
      permutation.push_back(axis);
    }
    const Tensor moved = ops::transpose(tensor, permutation);
    return {summed.empty() ? moved : ops::sum(moved, summed), order};
  }

  Shape sizes(const std::string& of) const {
    Shape shape;
    for (const char label : of) shape.push_back(tensor.shape()[labels.find(label)]);
    return shape;
  }

  // Repeated along each of the axes `of` on which it has one element and `other` has not.
  Term spread_like(const Term& other, const std::string& of) const {
    Shape shape = tensor.shape();
    for (const char label : of) {
      Dim& size = shape[labels.find(label)];
      size = broadcast(size, other.tensor.shape()[other.labels.find(label)]);
    }
    return {shape == tensor.shape() ? tensor : ops::expand(tensor, shape), labels};
  }

  // A batch of matrices.
  Tensor grouped(const std::string& batch, const std::string& rows, const std::string& columns) const {
    Shape shape = sizes(batch);
    shape.push_back(element_count(sizes(rows)));
    shape.push_back(element_count(sizes(columns)));
    return ops::reshape(arranged(batch + rows + columns).tensor, shape);
  }
};

// The axes that an ellipsis stands for get labels that are no letters, counted from the last.
std::string expanded(std::string_view labels, size_t hidden_axes) {
  std::string text(labels);
  std::string hidden;
  for (size_t back = hidden_axes; back > 0; --back) hidden += static_cast<char>(back);
  if (const size_t dots = text.find("..."); dots != std::string::npos) text.replace(dots, 3, hidden);
  return text;
}

Term product(const Term& x, const Term& y, const std::string& wanted) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  const auto is_wanted = [&](char label) { return wanted.find(label) != std::string::npos; };
  for (const char label : x.labels) {
    if (y.has(label) || is_wanted(label)) (!y.has(label) ? rows : (is_wanted(label) ? batch : inner)) += label;
  }
  for (const char label : y.labels) {
    if (!x.has(label) && is_wanted(label)) columns += label;
  }
  const Tensor matrices = ops::matmul(x.spread_like(y, inner).grouped(batch, rows, inner),
                                      y.spread_like(x, inner).grouped(batch, inner, columns));
  Shape shape(matrices.shape().begin(), matrices.shape().end() - 2);
  for (const Dim size : x.sizes(rows)) shape.push_back(size);
  for (const Dim size : y.sizes(columns)) shape.push_back(size);
  return {ops::reshape(matrices, shape), batch + rows + columns};
}

}  // namespace

void einsum(Call& call) {
  const TensorList operands = call.tensors("operands");
  const std::string equation = call.text("equation");
  const size_t arrow = equation.find("->");
  const std::vector<std::string_view> given = words(std::string_view(equation).substr(0, arrow), ',');
  require_supported(
      arrow != std::string::npos && given.size() == operands.size() && (given.size() == 1 || given.size() == 2),
      "the equation '{}' for {} operands", equation, operands.size());
  std::vector<Term> terms;
  size_t most_hidden = 0;
  for (const Tensor& operand : operands) {
    const std::string_view labels = given[terms.size()];
    const size_t rank = operand.shape().size();
    const size_t hidden = rank - std::min(rank, expanded(labels, 0).size());
    most_hidden = std::max(most_hidden, hidden);
    const Term& term = terms.emplace_back(Term{operand, expanded(labels, hidden)});
    check(term.labels.size() == rank, "the labels '{}' do not fit the shape {}.", labels, operand.shape());
    require_supported(
        std::ranges::all_of(term.labels, [&](char label) { return std::ranges::count(term.labels, label) == 1; }),
        "a label twice in '{}'", labels);
  }
  const std::string wanted = expanded(equation.substr(arrow + 2), most_hidden);
  call.give((terms.size() == 1 ? terms[0] : product(terms[0], terms[1], wanted)).arranged(wanted).tensor);
}

}  // namespace sampan::formats::paddle::rules
