#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "sampan/core/device.h"
#include "sampan/core/dtype.h"
#include "sampan/core/error.h"
#include "sampan/core/shape.h"
#include "sampan/core/storage.h"

namespace sampan {

// Defined by the layers that use them; the core only carries them.
class GradNode;
class Tracer;
struct ViewBase;
struct ViewOrigin;

// What is known of a tensor without its data.
struct TensorMeta {
  Shape shape;
  DType dtype = DType::float32;
  // A weak scalar is a Python number: 0-D, on the host, and promoted as a literal is.
  bool weak = false;
  // In a graph a value may be a list, or a list of lists. The fields above then describe its elements, with
  // `Dim::unknown()` where their sizes differ; `blank` says that it has had no element yet, so that they say nothing.
  uint8_t list_depth = 0;
  bool blank = false;

  int64_t rank() const { return static_cast<int64_t>(shape.size()); }
  bool operator==(const TensorMeta&) const = default;
};
using MetaList = SmallVector<TensorMeta, 2>;

// "float32[2, 3]"; a weak scalar is "bool", "int", "float" or "complex".
std::string to_string(const TensorMeta& meta);

// Where the elements lie in storage, counted in elements.
struct Layout {
  IntList strides;
  int64_t offset = 0;
};

// Where a gradient goes: result number `slot` of a tape node.
struct GradEdge {
  std::shared_ptr<GradNode> node;
  uint32_t slot = 0;
};

struct TensorImpl {
  TensorMeta meta;
  Layout layout;
  int64_t numel = 0;  // -1 while a size is symbolic
  bool contiguous = true;
  bool stop_gradient = true;
  Device device;
  std::shared_ptr<Storage> storage;  // null for a graph value

  std::shared_ptr<Tracer> tracer;  // with `value`, the graph value that this stands for
  int32_t value = -1;

  GradEdge edge;
  std::shared_ptr<ViewOrigin> view;  // null unless this is a view of another tensor
  std::weak_ptr<ViewBase> base;      // through which its own views refer to this
  uint64_t generation = 0;           // moves when a write gives this a new value or edge, which its views then take up
  void* binding = nullptr;           // the one object that stands for this tensor in the host language, not owned
};

// A handle: copies refer to the same tensor. A tensor holds data or stands for a value in a graph.
class Tensor {
 public:
  // An undefined tensor, which is how an optional argument is left out.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<TensorImpl> impl) : impl_(std::move(impl)) {}

  // Contiguous and uninitialised. Raises on a negative size or a rank above kMaxRank.
  static Tensor empty(TensorMeta meta, Device device = {});
  static Tensor empty(Shape shape, DType dtype, Device device = {}) { return empty({std::move(shape), dtype}, device); }
  // The caller answers for the layout staying inside the storage.
  static Tensor from_storage(TensorMeta meta, std::shared_ptr<Storage> storage, Layout layout);
  // Has a shape and a dtype, and no data.
  static Tensor placeholder(TensorMeta meta, Device device = {});

  // Weak scalars.
  static Tensor number(bool value);
  static Tensor number(int value) { return number(int64_t{value}); }
  static Tensor number(int64_t value);
  static Tensor number(double value);
  static Tensor number(double real, double imaginary);

  bool defined() const { return impl_ != nullptr; }
  bool is(const Tensor& other) const { return impl_ == other.impl_; }
  bool has_data() const { return impl_->storage != nullptr; }
  bool is_traced() const { return impl_->tracer != nullptr; }

  const TensorMeta& meta() const { return impl_->meta; }
  const Shape& shape() const { return impl_->meta.shape; }
  DType dtype() const { return impl_->meta.dtype; }
  bool is_weak() const { return impl_->meta.weak; }
  bool is_list() const { return impl_->meta.list_depth != 0; }
  Device device() const { return impl_->device; }
  int64_t rank() const { return impl_->meta.rank(); }
  // A negative axis counts from the end, here and in `size` and `stride`. It is not checked.
  Dim dim(int64_t axis) const { return shape()[position(axis)]; }

  // The rest is for tensors with data.
  int64_t size(int64_t axis) const { return dim(axis).value(); }
  IntList sizes() const { return to_ints(shape()); }
  int64_t numel() const { return impl_->numel; }
  int64_t nbytes() const { return numel() * item_size(dtype()); }
  const Layout& layout() const { return impl_->layout; }
  const IntList& strides() const { return impl_->layout.strides; }
  int64_t stride(int64_t axis) const { return strides()[position(axis)]; }
  bool is_contiguous() const { return impl_->contiguous; }
  const std::shared_ptr<Storage>& storage() const { return impl_->storage; }
  bool shares_storage(const Tensor& other) const { return has_data() && storage() == other.storage(); }

  std::byte* bytes() const { return impl_->storage->data() + impl_->layout.offset * item_size(dtype()); }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(bytes());
  }
  // The first element, converted.
  double as_double() const;
  int64_t as_int() const;
  bool as_bool() const;

  // The same memory under another shape and layout. Autograd and graphs know nothing of it: this is for kernels.
  Tensor alias(Shape shape, Layout layout) const;
  // The same for a contiguous tensor and a shape with as many elements.
  Tensor alias(Shape shape) const;

  TensorImpl& impl() const { return *impl_; }
  long use_count() const { return impl_.use_count(); }

 private:
  size_t position(int64_t axis) const { return static_cast<size_t>(axis < 0 ? axis + rank() : axis); }

  std::shared_ptr<TensorImpl> impl_;
};
using TensorList = SmallVector<Tensor, 3>;

// Raises unless a tensor of this shape and dtype could exist. Returns its element count, or -1 if a size is symbolic.
int64_t validate_meta(const TensorMeta& meta);
bool is_contiguous(const Shape& shape, const IntList& strides);

}  // namespace sampan
