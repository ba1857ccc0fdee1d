// The parts of an optimizer's step that go over all parameters, which for a small model Python does too slowly.

#include <algorithm>
#include <vector>

#include "bindings/module.h"
#include "ops/optimizer/together.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"

namespace sampan::python {
namespace {

// (parameter, gradient) for those that train and have one. None unless all are leaves with data.
nb::object leaves_with_gradients(const nb::list& params) {
  if (Tracer::active() != nullptr) return nb::none();
  nb::list pairs;
  for (const nb::handle object : params) {
    if (!is_tensor(object)) return nb::none();
    const Tensor& param = unwrap(object);
    if (!param.has_data() || param.impl().view || !ops::is_leaf(param)) return nb::none();
    if (param.impl().stop_gradient || !param.impl().edge.node) continue;
    if (const Tensor grad = ops::leaf_node(param).grad(); grad.defined()) pairs.append(nb::make_tuple(object, grad));
  }
  return pairs;
}

// `states` has each parameter's moments and then its two powers.
bool adam_together(const nb::list& params_grads, const nb::dict& states, double learning_rate, double beta1,
                   double beta2, double epsilon, double l2, double decay) {
  std::vector<cpu::AdamTensors> all;
  all.reserve(params_grads.size());
  for (const nb::handle object : params_grads) {
    TensorList pair;
    TensorList state;
    if (!nb::try_cast(object, pair) || pair.size() != 2 || !pair[0].defined() || !pair[1].defined()) return false;
    const nb::handle kept = PyDict_GetItem(states.ptr(), nb::object(object[0]).ptr());
    if (!kept.is_valid() || !nb::try_cast(kept, state) || (state.size() != 4 && state.size() != 5)) return false;
    if (!std::ranges::all_of(state, &Tensor::defined)) return false;
    all.push_back({std::move(pair[0]), std::move(pair[1]), std::move(state[0]), std::move(state[1]),
                   state.size() == 5 ? std::move(state[2]) : Tensor(), std::move(state[state.size() - 2]),
                   std::move(state.back())});
  }
  return ops::try_adam_together(all, {learning_rate, beta1, beta2, epsilon, l2, decay});
}

}  // namespace

void bind_optimizers(nb::module_& module) {
  module.def("leaves_with_gradients", leaves_with_gradients);
  module.def("adam_together", adam_together);
}

}  // namespace sampan::python
