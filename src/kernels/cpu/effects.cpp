#include "kernels/cpu/declared/effects.h"

#include <algorithm>

#include "kernels/transfer.h"
#include "sampan/core/host.h"

namespace sampan::cpu {
namespace {

// The host may keep or change a tensor, and a graph's memory is neither its to keep nor to change.
Tensor private_copy(const Context& context, const Tensor& tensor) {
  Tensor result = Tensor::empty(tensor.meta(), tensor.device());
  copy_anywhere(context, tensor, result);
  return result;
}

std::string compose(const Context& context, const TensorList& values, const std::string& text, const IntList& places,
                    const IntList& stop_gradients) {
  std::string message;
  int64_t done = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    message.append(text, done, places[i] - done);
    message += host_text().describe(private_copy(context, values[i]), stop_gradients[i] != 0);
    done = places[i];
  }
  return message.append(text, done);
}

bool any_holds(const Context& context, const Tensor& condition) {
  if (condition.numel() == 1) return condition.as_bool();
  const Tensor flags = contiguous_on(condition, DType::boolean, {});
  return std::any_of(flags.data<uint8_t>(), flags.data<uint8_t>() + flags.numel(), [](uint8_t flag) { return flag; });
}

}  // namespace

void print(const Context& context, const TensorList& values, const std::string& text, const IntList& places,
           const IntList& stop_gradients, const TensorList& out) {
  host_text().write(compose(context, values, text, places, stop_gradients));
}

void raise_if(const Context& context, const Tensor& condition, const std::string& exception, const TensorList& values,
              const std::string& text, const IntList& places, const IntList& stop_gradients, const TensorList& out) {
  if (any_holds(context, condition))
    throw RaisedError(exception, compose(context, values, text, places, stop_gradients));
}

TensorList host_call(const Context& context, const TensorList& inputs, const Tensor& function, const IntList& dtypes,
                     const IntList& ranks, const Shape& sizes) {
  HostFunction* const call = find_host_function(function);
  check(call != nullptr, ErrorKind::precondition, "the graph calls Python code, which is not saved with a model.");
  TensorList copies;
  for (const Tensor& input : inputs) copies.push_back(private_copy(context, input));
  TensorList results = (*call)(copies);
  check(results.size() == ranks.size(), "the function must give {} tensors, but gave {}.", ranks.size(),
        results.size());
  const Dim* next = sizes.begin();
  for (size_t i = 0; i < results.size(); next += ranks[i++]) {
    const Shape wanted(next, next + ranks[i]);
    const auto fits = [](Dim size, Dim given) { return size == Dim(-1) || size == given; };
    const Tensor& result = results[i];
    check(result.defined() && result.has_data(), ErrorKind::type, "result {} of the function has no data.", i);
    check(result.dtype() == static_cast<DType>(dtypes[i]) &&
              std::equal(wanted.begin(), wanted.end(), result.shape().begin(), result.shape().end(), fits),
          "result {} of the function must be {}{}, but is {}.", i, static_cast<DType>(dtypes[i]), wanted,
          result.meta());
    results[i] = private_copy(context, result);
    results[i].impl().meta.weak = false;
  }
  return results;
}

void host_gradient(const Context& context, const TensorList& values, const TensorList& others, const Tensor& function,
                   const TensorList& out) {
  for (size_t i = 0; i < values.size(); ++i) copy_anywhere(context, values[i], out[i]);
}

}  // namespace sampan::cpu
