#include "kernels/cpu/declared/list.h"

#include <algorithm>

#include "kernels/cpu/declared/elementwise.h"
#include "kernels/cpu/list/persistent_list.h"
#include "kernels/transfer.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"

namespace sampan::cpu {
namespace {

// Far above any list that fits in memory, and low enough for the tree's shifts.
constexpr int64_t kLongestList = int64_t{1} << 48;

const PersistentList& items_of(const Tensor& list) {
  return *reinterpret_cast<const PersistentList*>(list.storage()->data());
}

// The type is a stand-in for a list inside another; the dispatcher gives its results their own.
Tensor as_tensor(PersistentList items, TensorMeta type = {{}, DType::float32, false, 1, true}) {
  auto owner = std::make_shared<PersistentList>(std::move(items));
  Tensor list = Tensor::placeholder(std::move(type));
  list.impl().storage = std::make_shared<Storage>(owner.get(), 0, Device{}, owner);
  return list;
}

// Another handle, so that what the caller notes on its result stays out of the list, and the reverse.
Tensor handle(const Tensor& item) {
  if (item.is_list()) return as_tensor(items_of(item), item.meta());
  return Tensor::from_storage(item.meta(), item.storage(), item.layout());
}

int64_t position(const Tensor& index, int64_t end, const PersistentList& items) {
  const int64_t value = index.as_int();
  check(value >= 0 && value < end, ErrorKind::out_of_range, "index {} is out of range for a list of {} elements.",
        value, items.length);
  return value;
}

Tensor sum(const Context& context, const Tensor& a, const Tensor& b) {
  if (a.is_list() && b.is_list()) {
    const auto combine = [&](const Tensor& x, const Tensor& y) { return sum(context, x, y); };
    return as_tensor(PersistentList::merge(items_of(a), items_of(b), combine), a.meta());
  }
  check(a.meta() == b.meta() && is_inexact(a.dtype()), "the elements {} and {} cannot be added.", a.meta(), b.meta());
  if (is_gpu(a.device()) && a.numel() > 0) {
    const gpu::Argument operands[] = {a, on_device(b, a.device())};
    TensorList total{Tensor::empty(a.meta(), a.device())};
    if (gpu::run_kernel({"add", a.device(), operands, total})) return total.front();
  }
  const Tensor total = Tensor::empty(a.meta());
  if (total.numel() > 0) add({{}, context.threads}, on_host(a), on_host(b), total);
  return on_device(total, a.device());
}

// Where the elements of a list lie in the tensor that joins them.
class Joined {
 public:
  Joined(const Tensor& like, int64_t axis, bool stack) : items_(items_of(like)), stack_(stack) {
    check(items_.length > 0, "an empty list cannot be joined.");
    const TensorMeta first = element(0).meta();
    axis_ = normalize_axis(axis, first.rank() + (stack ? 1 : 0));
    meta = {first.shape, first.dtype};
    if (stack) meta.shape.insert(meta.shape.begin() + axis_, items_.length);
    for (int64_t i = 1; i < items_.length; ++i) {
      Shape shape = element(i).shape();
      if (!stack && shape.size() == first.shape.size()) {
        meta.shape[axis_] = meta.shape[axis_] + std::exchange(shape[axis_], first.shape[axis_]);
      }
      check(shape == first.shape, "element {} has shape {}, but the first has shape {}.", i, element(i).shape(),
            first.shape);
    }
  }

  void for_each_part(const Tensor& whole, FunctionRef<void(int64_t, const Tensor&)> visit) const {
    Layout layout = whole.layout();
    if (stack_) layout.strides.erase(layout.strides.begin() + axis_);
    for (int64_t i = 0; i < items_.length; ++i) {
      const Tensor item = element(i);
      visit(i, whole.alias(item.shape(), layout));
      layout.offset += whole.stride(axis_) * (stack_ ? 1 : item.size(axis_));
    }
  }

  TensorMeta meta;

 private:
  Tensor element(int64_t index) const {
    Tensor item = items_.at(index);
    check(item.defined(), "element {} of the list was never written.", index);
    return item;
  }

  const PersistentList& items_;
  bool stack_;
  int64_t axis_ = 0;
};

}  // namespace

Tensor list_new(const Context& context, DType dtype, int64_t depth) { return as_tensor({}); }

Tensor list_length(const Context& context, const Tensor& list) { return Tensor::number(items_of(list).length); }

Tensor list_detach(const Context& context, const Tensor& list) { return handle(list); }

Tensor list_write(const Context& context, const Tensor& list, const Tensor& index, const Tensor& item, bool sparse) {
  const PersistentList& items = items_of(list);
  const int64_t at = position(index, sparse ? kLongestList : items.length + 1, items);
  PersistentList changed = items.with(at, handle(item));
  changed.length = std::max(items.length, at + 1);
  return as_tensor(std::move(changed));
}

Tensor list_read(const Context& context, const Tensor& list, const Tensor& index) {
  const PersistentList& items = items_of(list);
  const Tensor item = items.at(position(index, items.length, items));
  check(item.defined(), ErrorKind::out_of_range, "element {} of the list was never written.", index.as_int());
  return handle(item);
}

Tensor list_shorten(const Context& context, const Tensor& list) {
  const PersistentList& items = items_of(list);
  check(items.length > 0, ErrorKind::out_of_range, "pop from an empty list.");
  PersistentList changed = items.with(items.length - 1, {});
  --changed.length;
  return as_tensor(std::move(changed));
}

Tensor list_read_or_zeros(const Context& context, const Tensor& list, const Tensor& index, const Shape& shape,
                          DType dtype, int64_t depth) {
  const Tensor item = items_of(list).at(position(index, kLongestList, items_of(list)));
  if (depth > 0) return item.defined() ? handle(item) : as_tensor({});
  if (item.defined()) {
    check(item.meta() == TensorMeta{shape, dtype}, "the element is {}, but should be {}{}.", item.meta(), dtype, shape);
    return handle(item);
  }
  Tensor zeros = Tensor::empty(shape, dtype, context.device);
  copy_anywhere(context, Tensor::number(0), zeros);
  return zeros;
}

Tensor list_erase(const Context& context, const Tensor& list, const Tensor& index) {
  return as_tensor(items_of(list).with(position(index, kLongestList, items_of(list)), {}));
}

Tensor list_add(const Context& context, const Tensor& x, const Tensor& y) { return sum(context, x, y); }

Tensor list_join(const Context& context, const Tensor& list, const Tensor& like, int64_t axis, bool stack) {
  const Joined joined(like, axis, stack);
  Tensor whole = Tensor::empty(joined.meta, items_of(like).at(0).device());
  joined.for_each_part(whole, [&](int64_t i, const Tensor& part) {
    const Tensor item = items_of(list).at(i);
    if (!item.defined()) return copy_anywhere(context, Tensor::number(0), part);
    check(item.shape() == part.shape(), "element {} has shape {}, but should have {}.", i, item.shape(), part.shape());
    copy_anywhere(context, item, part);
  });
  return whole;
}

Tensor list_split(const Context& context, const Tensor& x, const Tensor& like, int64_t axis, bool stack) {
  const Joined joined(like, axis, stack);
  check(x.shape() == joined.meta.shape, "x has shape {}, but the list joins to {}.", x.shape(), joined.meta.shape);
  PersistentList parts;
  joined.for_each_part(x, [&](int64_t i, const Tensor& part) { parts = parts.with(i, part); });
  parts.length = items_of(like).length;
  return as_tensor(std::move(parts));
}

}  // namespace sampan::cpu
