#pragma once

#include <string>

#include "kernels/cpu/pool/loops.h"
#include "sampan/core/allocator.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// Where the windows lie. There are always three spatial axes, the missing ones first and of size 1. With channels
// first, each plane counts as an image of one channel.
class PoolGeometry {
 public:
  PoolGeometry(const Tensor& full, const Tensor& pooled, const Shape& size, const Shape& stride, const Shape& padding,
               const std::string& mode, bool channels_last, bool exclusive);

  const Windows& windows() const { return windows_; }
  int64_t images() const { return images_; }
  int64_t pixels() const { return windows_.in[0] * windows_.in[1] * windows_.in[2]; }
  int64_t rows() const { return windows_.out[0] * windows_.out[1]; }
  int64_t pooled_pixels() const { return rows() * windows_.out[2]; }

  // Whether height and width have windows of `size`, two apart, with `size` - 2 of padding.
  bool halves_planes_by(int64_t size) const;
  bool is_global() const { return pooled_pixels() == 1 && is_whole(0) && is_whole(1) && is_whole(2); }

 private:
  bool is_whole(int slot) const;

  Scratch<WindowSpan> spans_;
  int64_t images_;
  Windows windows_{};
};

}  // namespace sampan::cpu
