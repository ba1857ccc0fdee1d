#include "sampan/ops/indexing.h"

#include <algorithm>

#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/index.h"
#include "sampan/ops/shape.h"
#include "sampan/ops/window.h"

namespace sampan::ops {
namespace {

using Kind = Index::Kind;

bool is_mask(const Tensor& picks) { return picks.dtype() == DType::boolean; }

int64_t axes_taken(const Index& item) {
  if (item.kind == Kind::tensor) return is_mask(item.picks) ? item.picks.rank() : 1;
  return item.kind == Kind::integer || item.kind == Kind::slice ? 1 : 0;
}

int64_t axes_under_ellipsis(const Tensor& x, const Key& key) {
  int64_t taken = 0;
  int64_t ellipses = 0;
  for (const Index& item : key) {
    taken += axes_taken(item);
    ellipses += item.kind == Kind::ellipsis ? 1 : 0;
  }
  check(ellipses <= 1, "an index can have only one ellipsis, but this one has {}.", ellipses);
  check(taken <= x.rank(), ErrorKind::out_of_range, "too many indices: {} axes are indexed, but the shape is {}.",
        taken, x.shape());
  return x.rank() - taken;
}

// `::step` for a step that a graph does not know: windows of one element, or along an empty axis one window of none.
Tensor every_nth(const Tensor& x, int64_t axis, Dim step) {
  const Dim width = minimum(x.dim(axis), 1);
  const Tensor windows = unfold(x, axis, width, step);
  Shape shape = x.shape();
  shape[axis] = windows.dim(axis) * width;
  return reshape(windows, shape);
}

// A key with all but its tensors applied.
struct Viewed {
  Tensor view;  // the indexed tensor itself if nothing was applied
  TensorList picks;
  IntList axes;  // where in the view each of `picks` starts
};

Viewed apply_basic_items(const Tensor& x, const Key& key) {
  const int64_t skipped = axes_under_ellipsis(x, key);
  Viewed result{x};
  IntList sliced;
  IntList steps;
  IntList selected;
  IntList added;
  Shape starts;
  Shape ends;
  Shape positions;
  SmallVector<std::pair<int64_t, Dim>, 2> symbolic_steps;
  int64_t axis = 0;
  int64_t view_axis = 0;
  for (const Index& item : key) {
    const int64_t taken = item.kind == Kind::ellipsis ? skipped : axes_taken(item);
    int64_t given = taken;
    if (item.kind == Kind::integer) {
      selected.push_back(axis);
      positions.push_back(item.start);
      given = 0;
    } else if (item.kind == Kind::slice && (item.start != 0 || item.end != Dim::kLimit || item.step != 1)) {
      sliced.push_back(axis);
      starts.push_back(item.start);
      ends.push_back(item.end);
      steps.push_back(item.step.known() ? item.step.value() : 1);
      if (!item.step.known()) symbolic_steps.push_back({axis, item.step});
    } else if (item.kind == Kind::new_axis) {
      added.push_back(view_axis);
      given = 1;
    } else if (item.kind == Kind::tensor) {
      // A 0-D mask adds an axis, and picks its one element or none.
      if (taken == 0) added.push_back(view_axis);
      result.picks.push_back(taken == 0 ? unsqueeze(item.picks, {0}) : item.picks);
      result.axes.push_back(view_axis);
      given = std::max<int64_t>(taken, 1);
    }
    axis += taken;
    view_axis += given;
  }
  if (!sliced.empty()) result.view = strided_slice(result.view, sliced, starts, ends, steps);
  for (const auto& [along, step] : symbolic_steps) result.view = every_nth(result.view, along, step);
  for (size_t i = selected.size(); i-- > 0;) result.view = select(result.view, selected[i], positions[i]);
  if (!added.empty()) result.view = unsqueeze(result.view, added);
  return result;
}

Shape sizes_under_mask(const Viewed& viewed, size_t item) {
  const Dim* first = viewed.view.shape().begin() + viewed.axes[item];
  return {first, first + viewed.picks[item].rank()};
}

// A view, and integer indices for its consecutive axes from `axis`.
struct Picked {
  Tensor view;
  TensorList indices;
  int64_t axis;
};

Picked line_up_picks(const Viewed& viewed) {
  TensorList indices;
  IntList axes;
  for (size_t item = 0; item < viewed.picks.size(); ++item) {
    const Tensor& picks = viewed.picks[item];
    if (!is_mask(picks)) {
      indices.push_back(picks);
      axes.push_back(viewed.axes[item]);
      continue;
    }
    const Tensor coordinates = mask_indices(picks, sizes_under_mask(viewed, item));
    for (int64_t i = 0; i < picks.rank(); ++i) {
      indices.push_back(select(coordinates, 0, i));
      axes.push_back(viewed.axes[item] + i);
    }
  }
  if (axes.back() - axes.front() + 1 == std::ssize(axes)) return {viewed.view, std::move(indices), axes.front()};
  // Picks that stand apart give the leading axes of the result.
  for (int64_t axis = 0; axis < viewed.view.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) axes.push_back(axis);
  }
  return {transpose(viewed.view, axes), std::move(indices), 0};
}

// As in NumPy, a value may have more axes than its target if the extra ones lead and have size 1.
Tensor fit_rank(const Tensor& value, int64_t rank) {
  IntList extra;
  while (value.rank() - std::ssize(extra) > rank && may_equal(value.dim(std::ssize(extra)), 1)) {
    extra.push_back(std::ssize(extra));
  }
  return extra.empty() ? value : squeeze(value, extra);
}

// `x[mask] = number` needs no positions, so it is quicker and gives a graph no size that depends on data.
bool fill_under_mask(const Viewed& viewed, const Tensor& value) {
  Tensor mask = viewed.picks.front();
  if (viewed.picks.size() > 1 || !is_mask(mask) || element_count(value.shape()) != 1) return false;
  Shape shape = sizes_under_mask(viewed, 0);
  if (!may_equal(mask.shape(), shape)) return false;
  for (int64_t axis = 0; axis < mask.rank(); ++axis) {
    // A split into one part refuses an unknown size that turns out to differ, which the reshape may not.
    if (mask.dim(axis) != shape[axis]) mask = split(mask, {shape[axis]}, axis).front();
  }
  shape.resize(viewed.view.rank() - viewed.axes.front(), 1);
  const Tensor filler = cast(fit_rank(value, 0), viewed.view.dtype());
  assign_(viewed.view, where(reshape(mask, shape), filler, viewed.view));
  return true;
}

}  // namespace

Tensor get_item(const Tensor& x, const Key& key) {
  if (key.size() == 1 && key[0].kind == Kind::integer && x.rank() > 0) return select(x, 0, key[0].start);
  const Viewed viewed = apply_basic_items(x, key);
  if (viewed.picks.empty()) return viewed.view.is(x) ? unsqueeze(x, {}) : viewed.view;  // x[:] is a new tensor
  const Picked picked = line_up_picks(viewed);
  return index_get(picked.view, picked.indices, picked.axis);
}

void set_item(const Tensor& x, const Key& key, const Tensor& value) {
  const Viewed viewed = apply_basic_items(x, key);
  if (viewed.picks.empty()) {
    assign_(viewed.view, fit_rank(value, viewed.view.rank()));
  } else if (!fill_under_mask(viewed, value)) {
    const Picked picked = line_up_picks(viewed);
    int64_t picks_rank = 0;
    for (const Tensor& index : picked.indices) picks_rank = std::max(picks_rank, index.rank());
    const int64_t rank = picked.view.rank() - std::ssize(picked.indices) + picks_rank;
    index_put_(picked.view, picked.indices, fit_rank(value, rank), false, picked.axis);
  }
}

}  // namespace sampan::ops
