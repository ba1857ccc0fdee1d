#include <algorithm>

#include "ops/effects/rules.h"

namespace sampan::ops {

MetaList infer_print(const TensorList& values, const std::string& text, const IntList& places,
                     const IntList& stop_gradients) {
  check(places.size() == values.size() && stop_gradients.size() == values.size(),
        "there are {} values, but {} places and {} flags for them.", values.size(), places.size(),
        stop_gradients.size());
  const bool inside = places.empty() || (places.front() >= 0 && places.back() <= std::ssize(text));
  check(inside && std::is_sorted(places.begin(), places.end()), "the places {} are not in order in a text of {} bytes.",
        places, text.size());
  return {};
}

MetaList infer_raise_if(const Tensor& condition, const std::string& exception, const TensorList& values,
                        const std::string& text, const IntList& places, const IntList& stop_gradients) {
  return infer_print(values, text, places, stop_gradients);
}

MetaList infer_host_call(const TensorList& inputs, const Tensor& function, const IntList& dtypes, const IntList& ranks,
                         const Shape& sizes) {
  check(dtypes.size() == ranks.size(), "there are {} dtypes, but {} ranks.", dtypes.size(), ranks.size());
  MetaList metas;
  const Dim* next = sizes.begin();
  for (size_t i = 0; i < ranks.size(); ++i) {
    check(dtypes[i] >= 0 && dtypes[i] < kDTypeCount, "there is no dtype number {}.", dtypes[i]);
    check(ranks[i] >= 0 && ranks[i] <= sizes.end() - next, "the ranks {} do not divide the sizes {}.", ranks, sizes);
    metas.push_back({{}, static_cast<DType>(dtypes[i])});
    for (int64_t axis = 0; axis < ranks[i]; ++axis, ++next) {
      metas.back().shape.push_back(*next == Dim(-1) ? Dim::unknown() : *next);
    }
  }
  return metas;
}

MetaList infer_host_gradient(const TensorList& values, const TensorList& others, const Tensor& function) {
  MetaList metas;
  for (const Tensor& value : values) metas.push_back(value.meta());
  return metas;
}

}  // namespace sampan::ops
