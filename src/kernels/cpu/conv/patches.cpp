#include "kernels/cpu/conv/patches.h"

#include <algorithm>
#include <numeric>

#include "sampan/core/dim.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kLine = 16;  // floats in a cache line, and in the widest vector

// A run for each tap.
PatchAxis unfolded(const ConvAxis& axis, int64_t outputs) { return {axis.taps, outputs, axis.stride, 0, 1}; }

// Taps that are a multiple of the stride apart read the same inputs, and so share a run.
PatchAxis by_phase(const ConvAxis& axis, int64_t outputs) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / common;
  const int64_t shift = axis.dilation / common;
  if (period >= axis.taps || shift >= outputs) return unfolded(axis, outputs);
  return {period, outputs + (axis.taps - 1) / period * shift, axis.stride, shift, 1};
}

// The input as it is, unless large strides or dilations would leave most of that unread.
PatchAxis dense(const ConvAxis& axis, int64_t outputs) {
  const int64_t length = span_of(axis, outputs);
  if (length > axis.taps * outputs) return unfolded(axis, outputs);
  return {1, length, 1, axis.dilation, axis.stride};
}

// Raises if it overflows.
int64_t product(int64_t a, int64_t b) { return (Dim(a) * Dim(b)).value(); }

// An odd number of cache lines, so that what lies this far apart does not compete for the same cache sets.
int64_t spread(int64_t size) { return (divide_up(size, kLine) | 1) * kLine; }

int64_t tap_offset(const PatchAxis& axis, int64_t tap) {
  return tap % axis.runs * axis.run_stride + tap / axis.runs * axis.tap_shift * axis.stride;
}

// The positions of a run that starts at input `start` which are not padding.
Range inside(const PatchAxis& axis, int64_t start, int64_t inputs) {
  if (axis.step == 1) return {std::max<int64_t>(-start, 0), std::min(axis.length, inputs - start)};
  return {start < 0 ? divide_up(-start, axis.step) : 0,
          start < inputs ? std::min(axis.length, divide_up(inputs - start, axis.step)) : 0};
}

}  // namespace

Pieces::Pieces(const ConvProblem& problem, int64_t pixels, int64_t most_images)
    : batch_(problem.batch),
      height_(problem.rows.output),
      images_(even_block(batch_, std::max<int64_t>(std::min(pixels / problem.pixels(), most_images), 1))),
      rows_(even_block(height_, divide_up(pixels, problem.columns.output))),
      bands_(divide_up(height_, rows_)) {}

Piece Pieces::operator[](int64_t index) const {
  const int64_t image = index / bands_ * images_;
  const int64_t row = index % bands_ * rows_;
  return {image, std::min(images_, batch_ - image), row, std::min(rows_, height_ - row)};
}

PatchLayout::PatchLayout(const ConvProblem& problem, Piece largest, int64_t channel_count, Arrangement arrangement) {
  const bool consecutive = arrangement == Arrangement::consecutive_pixels;
  const bool interleaved = arrangement == Arrangement::channels_last;
  rows = (consecutive ? by_phase : dense)(problem.rows, largest.rows);
  columns = (consecutive ? unfolded : dense)(problem.columns, problem.columns.output);
  columns.stride = !interleaved ? 1 : (channel_count > 4 * kLine ? spread(channel_count) : channel_count);
  rows.stride = product(columns.length, columns.stride);
  rows.run_stride = product(rows.length, rows.stride);
  columns.run_stride = product(rows.runs, rows.run_stride);
  const int64_t plane = spread(product(columns.runs, columns.run_stride));
  channel_stride = interleaved ? 1 : plane;
  image_stride = interleaved ? plane : product(plane, channel_count);
  size = product(image_stride, largest.images) + kLine;  // a last vector may reach past the last pixel
}

std::vector<int64_t> PatchLayout::tap_offsets(const ConvProblem& problem, int64_t channels) const {
  const int64_t taps = problem.taps();
  std::vector<int64_t> offsets(channels * taps);
  for (int64_t tap = 0; tap < taps; ++tap) {
    offsets[tap] = tap_offset(rows, tap / problem.columns.taps) + tap_offset(columns, tap % problem.columns.taps);
  }
  for (int64_t i = taps; i < channels * taps; ++i) offsets[i] = offsets[i - taps] + channel_stride;
  return offsets;
}

std::vector<int64_t> PatchLayout::pixel_offsets(const ConvProblem& problem, Piece largest) const {
  std::vector<int64_t> offsets(largest.images * largest.rows * problem.columns.output);
  int64_t* next = offsets.data();
  for (int64_t image = 0; image < largest.images; ++image) {
    for (int64_t row = 0; row < largest.rows; ++row) {
      const int64_t start = image * image_stride + row * rows.output_shift * rows.stride;
      for (int64_t column = 0; column < problem.columns.output; ++column) {
        *next++ = start + column * columns.output_shift * columns.stride;
      }
    }
  }
  return offsets;
}

template <class T>
Patches<T>::Patches(const ConvProblem& problem, const PatchLayout& layout)
    : problem_(problem), layout_(layout), buffer_(layout.size) {}

template <class T>
const T* Patches<T>::fill(Images<const T> input, int64_t channels, Piece piece) {
  const PatchAxis& rows = layout_.rows;
  const PatchAxis& columns = layout_.columns;
  const int64_t top = piece.row * problem_.rows.stride - problem_.rows.padding;
  const int64_t bottom = top + (rows.runs - 1) * problem_.rows.dilation + (rows.length - 1) * rows.step;
  const bool has_padding = top < 0 || bottom >= problem_.rows.input;
  if (zeroed_for_ < 0 || (has_padding && zeroed_for_ != piece.row)) std::fill_n(buffer_.data(), layout_.size, T{});
  zeroed_for_ = piece.row;

  const auto copy = SAMPAN_SELECT(copy_box<T>);
  for (int64_t i = 0; i < rows.runs; ++i) {
    const int64_t row = top + i * problem_.rows.dilation;
    const Range down = inside(rows, row, problem_.rows.input);
    for (int64_t j = 0; j < columns.runs && down.size() > 0; ++j) {
      const int64_t column = j * problem_.columns.dilation - problem_.columns.padding;
      const Range across = inside(columns, column, problem_.columns.input);
      if (across.size() <= 0) continue;
      const Images<const T> source =
          input.at(piece.image, 0, row + down.begin * rows.step, column + across.begin * columns.step);
      T* const target = buffer_.data() + i * rows.run_stride + down.begin * rows.stride + j * columns.run_stride +
                        across.begin * columns.stride;
      for (int64_t image = 0; image < piece.images; ++image) {
        copy(source.at(image, 0).data, target + image * layout_.image_stride,
             {channels, input.channel_stride, layout_.channel_stride},
             {down.size(), rows.step * input.row_stride, rows.stride},
             {across.size(), columns.step * input.column_stride, columns.stride});
      }
    }
  }
  return buffer_.data();
}

template <class T>
void pack_filters(const ConvProblem& problem, const Filters<T>& filters, const T* source, int64_t count, int64_t width,
                  T* panel) {
  const auto copy = SAMPAN_SELECT(copy_box<T>);
  if (count < width) std::fill_n(panel, problem.depth() * width, T{});
  const CopyAxis outputs{count, filters.output_stride, 1};
  const CopyAxis inputs{problem.inputs, filters.input_stride, problem.taps() * width};
  const int64_t columns = problem.columns.taps;
  if (problem.rows.taps == 1 || filters.row_stride == columns * filters.column_stride) {
    return copy(source, panel, inputs, {problem.taps(), filters.column_stride, width}, outputs);
  }
  for (int64_t row = 0; row < problem.rows.taps; ++row) {
    copy(source + row * filters.row_stride, panel + row * columns * width, inputs,
         {columns, filters.column_stride, width}, outputs);
  }
}

template void pack_filters(const ConvProblem&, const Filters<float>&, const float*, int64_t, int64_t, float*);
template void pack_filters(const ConvProblem&, const Filters<double>&, const double*, int64_t, int64_t, double*);
template class Patches<float>;
template class Patches<double>;

}  // namespace sampan::cpu
