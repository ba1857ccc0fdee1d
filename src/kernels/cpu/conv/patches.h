#pragma once

// A convolution works through its input a piece at a time. Each piece is copied, with its padding, into a buffer that
// stays in cache, where whatever a tap of a pixel reads is at the tap's offset plus the pixel's.

#include <cstdint>
#include <vector>

#include "kernels/cpu/conv/problem.h"
#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {

// Whole images, or a band of one image's output rows.
struct Piece {
  int64_t image;
  int64_t images;
  int64_t row;
  int64_t rows;
};

// Cuts the output into pieces of about `pixels`, each from at most `most_images`.
class Pieces {
 public:
  Pieces(const ConvProblem& problem, int64_t pixels, int64_t most_images);

  int64_t count() const { return divide_up(batch_, images_) * bands_; }
  Piece operator[](int64_t index) const;
  Piece largest() const { return {0, images_, 0, rows_}; }

 private:
  int64_t batch_;
  int64_t height_;
  int64_t images_;
  int64_t rows_;
  int64_t bands_;
};

enum class Arrangement : uint8_t {
  // Under any tap, an image's pixels are consecutive, so a vector can span them. Takes a copy per column of taps.
  consecutive_pixels,
  // These two copy each element once.
  planes,
  channels_last,
};

// How one spatial axis lies in the buffer: as `runs` stretches of `length` inputs, taken `step` apart.
// Run r starts at what tap r reads first. Tap t reads run t % runs, starting t / runs * `tap_shift` in.
struct PatchAxis {
  int64_t runs;
  int64_t length;
  int64_t step;
  int64_t tap_shift;
  int64_t output_shift;  // from one output to the next
  int64_t run_stride;    // these two are in elements of the buffer
  int64_t stride;
};

struct PatchLayout {
  PatchLayout(const ConvProblem& problem, Piece largest, int64_t channel_count, Arrangement arrangement);

  // The offset of each (channel, row of taps, column of taps), for the first `channels`.
  std::vector<int64_t> tap_offsets(const ConvProblem& problem, int64_t channels) const;
  // The offset of each (image, row, column) of the largest piece. Those of a smaller one are the first few.
  std::vector<int64_t> pixel_offsets(const ConvProblem& problem, Piece largest) const;

  PatchAxis rows;
  PatchAxis columns;
  int64_t channel_stride;
  int64_t image_stride;
  int64_t size;
};

// One thread's buffer.
template <class T>
class Patches {
 public:
  Patches(const ConvProblem& problem, const PatchLayout& layout);

  // Copies what `piece` reads of the first `channels` of `input`.
  const T* fill(Images<const T> input, int64_t channels, Piece piece);

 private:
  const ConvProblem& problem_;
  const PatchLayout& layout_;
  Workspace<T> buffer_;
  // The zeros outlive a fill. They have to be laid again only when other rows are padding.
  int64_t zeroed_for_ = -1;
};

// Copies the filters of `count` <= `width` output channels into a panel, [depth, width].
template <class T>
void pack_filters(const ConvProblem& problem, const Filters<T>& filters, const T* source, int64_t count, int64_t width,
                  T* panel);

}  // namespace sampan::cpu
