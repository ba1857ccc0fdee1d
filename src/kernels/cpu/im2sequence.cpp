#include "kernels/cpu/declared/im2sequence.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/elements.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kElementsPerTask = int64_t{1} << 15;

// The windows of a batch of images, each of which may be cropped to a size of its own.
class ImageWindows {
 public:
  ImageWindows(const Context& context, IntList shape, const Tensor& y, IntList kernels, IntList strides,
               IntList paddings, const IntList& out_stride)
      : shape_(std::move(shape)),
        kernels_(std::move(kernels)),
        strides_(std::move(strides)),
        paddings_(std::move(paddings)) {
    const Tensor real = y.defined() && shape_[0] > 1 ? contiguous_as(context, y, DType::float64) : Tensor();
    images_.reserve(shape_[0]);  // fails at once where an empty x claims more images than memory holds
    for (int64_t n = 0; n < shape_[0]; ++n) {
      Image image{};
      for (int axis = 0; axis < 2; ++axis) {
        image.size[axis] = shape_[2 + axis];
        if (real.defined()) image.size[axis] = cropped(n, axis, real.data<double>()[2 * n + axis], out_stride[axis]);
        const int64_t room = image.size[axis] + paddings_[axis] + paddings_[2 + axis] - kernels_[axis];
        image.windows[axis] = room < 0 ? 0 : room / strides_[axis] + 1;
      }
      images_.push_back(image);
      offsets.push_back((Dim(image.windows[0]) * image.windows[1] + offsets.back()).value());
    }
  }

  int64_t columns() const { return shape_[1] * kernels_[0] * kernels_[1]; }

  // Calls visit(position among the rows' elements, position among the pixels, count) for each run of a window's row
  // that lies inside its image. Different threads are given different planes.
  template <class Visit>
  void for_each_run(const Context& context, const Visit& visit) const {
    const int64_t planes = shape_[0] * shape_[1];
    const int64_t per_plane = planes == 0 ? 0 : offsets.back() * columns() / planes;
    context.parallel_for(planes, kElementsPerTask / (per_plane + 1), [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) visit_plane(plane, visit);
    });
  }

  std::vector<int64_t> offsets{0};

 private:
  struct Image {
    std::array<int64_t, 2> size;
    std::array<int64_t, 2> windows;
  };

  int64_t cropped(int64_t image, int axis, double real, int64_t divisor) const {
    const double size = std::ceil(real / static_cast<double>(divisor));
    check(real >= 0 && size <= static_cast<double>(shape_[2 + axis]),
          "y gives image {} a {} of {}, which divided by out_stride {} must be from 0 to x's {}.", image,
          axis == 0 ? "height" : "width", real, divisor, shape_[2 + axis]);
    return static_cast<int64_t>(size);
  }

  template <class Visit>
  void visit_plane(int64_t plane, const Visit& visit) const {
    const Image& image = images_[plane / shape_[1]];
    int64_t window = offsets[plane / shape_[1]] * columns() + plane % shape_[1] * kernels_[0] * kernels_[1];
    for (int64_t oh = 0; oh < image.windows[0]; ++oh) {
      const int64_t top = oh * strides_[0] - paddings_[0];
      const int64_t bottom = std::min(top + kernels_[0], image.size[0]);
      for (int64_t ow = 0; ow < image.windows[1]; ++ow, window += columns()) {
        const int64_t left = ow * strides_[1] - paddings_[1];
        const int64_t first = std::max<int64_t>(left, 0);
        const int64_t count = std::min(left + kernels_[1], image.size[1]) - first;
        for (int64_t h = std::max<int64_t>(top, 0); h < bottom && count > 0; ++h) {
          visit(window + (h - top) * kernels_[1] + first - left, (plane * shape_[2] + h) * shape_[3] + first, count);
        }
      }
    }
  }

  IntList shape_;
  IntList kernels_;
  IntList strides_;
  IntList paddings_;
  std::vector<Image> images_;
};

template <class T>
void add_rows(const Context& context, const ImageWindows& windows, const T* rows, T* pixels) {
  windows.for_each_run(context, [&](int64_t element, int64_t pixel, int64_t count) {
    for (int64_t i = 0; i < count; ++i) pixels[pixel + i] += rows[element + i];
  });
}

}  // namespace

TensorList im2sequence(const Context& context, const Tensor& x, const Tensor& y, const IntList& kernels,
                       const IntList& strides, const IntList& paddings, const IntList& out_stride) {
  const ImageWindows windows(context, x.sizes(), y, kernels, strides, paddings, out_stride);
  const Tensor rows = Tensor::empty({windows.offsets.back(), windows.columns()}, x.dtype());
  std::fill_n(rows.bytes(), rows.nbytes(), std::byte{0});
  const int64_t size = item_size(x.dtype());
  windows.for_each_run(context,
                       [&, to = rows.bytes(), from = x.bytes()](int64_t element, int64_t pixel, int64_t count) {
                         std::copy_n(from + pixel * size, count * size, to + element * size);
                       });
  const Tensor offsets = Tensor::empty({x.size(0) + 1}, DType::int64);
  std::ranges::copy(windows.offsets, offsets.data<int64_t>());
  return {rows, offsets};
}

void im2sequence_grad(const Context& context, const Tensor& rows, const Tensor& y, const Shape& shape,
                      const IntList& kernels, const IntList& strides, const IntList& paddings,
                      const IntList& out_stride, const Tensor& out) {
  const ImageWindows windows(context, out.sizes(), y, kernels, strides, paddings, out_stride);
  check(rows.size(0) == windows.offsets.back(), "the images have {} windows, but there are {} rows.",
        windows.offsets.back(), rows.size(0));
  std::fill_n(out.bytes(), out.nbytes(), std::byte{0});
  visit_float(out.dtype(), [&]<class T>() { add_rows(context, windows, rows.data<T>(), out.data<T>()); });
}

}  // namespace sampan::cpu
