// The filters' gradient: [depth, pixels] patches times the output's gradient, [pixels, outputs], summed over pieces.

#include <algorithm>

#include "kernels/cpu/conv/blocks.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/conv/patches.h"
#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/conv/winograd.h"

namespace sampan::cpu {
namespace {

// Sums the gradient of a few output channels of one group over some pieces. There are two ways: with those channels
// along the vector lanes, or, when they would leave lanes idle, with pixels there.
template <class T>
class Correlation {
 public:
  Correlation(const ConvProblem& problem, Images<const T> input, Images<const T> output_grad, int threads)
      : problem_(problem),
        input_(input),
        output_grad_(output_grad),
        tile_(SAMPAN_SELECT(tile_shape<T>)()),
        along_pixels_(prefers_pixels()),
        pieces_(problem, along_pixels_ ? 1024 : 256, along_pixels_ ? 1 : divide_up(problem.batch, threads)),
        layout_(problem, pieces_.largest(), problem.inputs,
                along_pixels_ ? Arrangement::consecutive_pixels
                              : (input.is_channels_last() ? Arrangement::channels_last : Arrangement::planes)),
        taps_(layout_.tap_offsets(problem, problem.inputs)) {
    if (along_pixels_) return;
    if (input.is_channels_last()) {
      // The rows of a tile should read the same cache lines, so here they are ordered by tap and then by channel.
      const std::vector<int64_t> by_channel = taps_;
      for (int64_t i = 0; i < problem.depth(); ++i) {
        taps_[i] = by_channel[i % problem.inputs * problem.taps() + i / problem.inputs];
      }
    }
    pixels_ = layout_.pixel_offsets(problem, pieces_.largest());
    panel_rows_.resize(pixels_.size());
    for (int64_t i = 0; i < std::ssize(pixels_); ++i) panel_rows_[i] = i * tile_.panel_width;
  }

  int64_t piece_count() const { return pieces_.count(); }
  int64_t panel_width() const { return tile_.panel_width; }

  // Writes [depth, channels] sums, with `stride` between rows.
  void sum(int64_t group, Range channels, Range pieces, T* sums, int64_t stride) const {
    Patches<T> patches(problem_, layout_);
    const int64_t packed_size = round_up(channels.size(), tile_.panel_width) * std::ssize(pixels_);
    const Workspace<T> packed(packed_size);
    if (channels.size() % tile_.lanes != 0) std::fill_n(packed.data(), packed_size, T{});
    if (along_pixels_) std::fill_n(sums, problem_.depth() * stride, T{});
    for (int64_t index = pieces.begin; index < pieces.end; ++index) {
      const Piece piece = pieces_[index];
      const int64_t plane = piece.rows * problem_.columns.output;
      const T* const data = patches.fill(input_.at(0, group * problem_.inputs), problem_.inputs, piece);
      const Images<const T> grad = output_grad_.at(piece.image, group * problem_.outputs + channels.begin, piece.row);
      if (along_pixels_) {
        SAMPAN_SELECT(correlate_planes<T>)(data, taps_.data(), problem_.depth(), grad.data, grad.channel_stride,
                                           channels.size(), plane, sums, stride);
        continue;
      }
      const int64_t width = tile_.panel_width;
      for (int64_t first = 0; first < channels.size(); first += width) {
        SAMPAN_SELECT(copy_box<T>)(grad.at(0, first).data, packed.data() + first * std::ssize(pixels_),
                                   {piece.images, grad.image_stride, plane * width}, {plane, grad.column_stride, width},
                                   {std::min(width, channels.size() - first), grad.channel_stride, 1});
      }
      multiply_in_blocks<T>(
          problem_,
          {problem_.depth(),
           round_up(channels.size(), tile_.lanes),
           piece.images * plane,
           sums,
           stride,
           {nullptr, nullptr, index > pieces.begin}},
          {data, taps_.data(), pixels_.data(), packed.data(), panel_rows_.data(), width * std::ssize(pixels_)});
    }
  }

  // Turns what `sum` wrote into filters.
  void store(const T* sums, int64_t stride, int64_t channels, T* filters) const {
    const bool by_tap = !along_pixels_ && input_.is_channels_last();
    const int64_t taps = problem_.taps();
    SAMPAN_SELECT(copy_box<T>)(sums, filters, {channels, 1, problem_.depth()},
                               {problem_.inputs, (by_tap ? 1 : taps) * stride, taps},
                               {taps, (by_tap ? problem_.inputs : 1) * stride, 1});
  }

 private:
  bool prefers_pixels() const {
    if (output_grad_.column_stride != 1 || problem_.as_pairs) return false;
    // Per pixel, in multiply-adds of one lane. Adding up the lanes of a sum is like eight more vectors of pixels.
    const int64_t depth = problem_.depth();
    const int64_t tiles = round_up(depth, 3) * round_up(problem_.outputs, 3);
    const int64_t along_pixels = tiles + tiles * 8 * tile_.lanes / std::min<int64_t>(problem_.pixels(), 1024) +
                                 problem_.inputs * problem_.columns.taps * problem_.rows.stride * tile_.lanes;
    const int64_t along_channels = (round_up(depth, 2) + tile_.lanes) * charged_columns(problem_.outputs, tile_);
    return along_pixels < along_channels;
  }

  const ConvProblem& problem_;
  Images<const T> input_;
  Images<const T> output_grad_;
  TileShape tile_;
  bool along_pixels_;
  Pieces pieces_;
  PatchLayout layout_;
  std::vector<int64_t> taps_;
  std::vector<int64_t> pixels_;
  std::vector<int64_t> panel_rows_;
};

}  // namespace

template <class T>
void correlate(const Context& context, const ConvProblem& problem, Images<const T> input, Images<const T> output_grad,
               T* filter_grad) {
  if (is_depthwise(problem)) return correlate_depthwise(context, problem, input, output_grad, filter_grad);
  if constexpr (std::is_same_v<T, float>) {
    if (suits_winograd(problem)) return correlate_by_winograd(context, problem, input, output_grad, filter_grad);
  }
  const int threads = threads_for(context, problem);
  const Correlation<T> correlation(problem, input, output_grad, threads);

  // A slice of the output channels is wide enough to repay copying the patches again. If there are too few slices
  // for the threads, these also divide the pieces, and add up their sums at the end.
  const int64_t depth = problem.depth();
  const int64_t width = even_block(problem.outputs, 128, correlation.panel_width());
  const int64_t slices = divide_up(problem.outputs, width);
  const int64_t items = problem.groups * slices;
  const int64_t parts = parts_for_balance(items, correlation.piece_count(), threads);
  const int64_t stride = width >= 64 ? width + 16 : width;  // keeps the rows of a tile in different cache sets
  const int64_t size = depth * stride;
  const Workspace<T> sums(size * (parts > 1 ? items * parts : std::min<int64_t>(items, threads)));

  const auto channels_of = [&](int64_t item) {
    return Range{item % slices * width, std::min(problem.outputs, (item % slices + 1) * width)};
  };
  const auto write = [&](int64_t item, const T* source) {
    const Range channels = channels_of(item);
    correlation.store(source, stride, channels.size(),
                      filter_grad + (item / slices * problem.outputs + channels.begin) * depth);
  };
  const int64_t tasks = std::min<int64_t>(items * parts, threads);
  run_tasks(static_cast<int>(tasks), [&](int task) {
    const Range units = part_of(items * parts, tasks, task);
    for (int64_t unit = units.begin; unit < units.end; ++unit) {
      const int64_t item = unit / parts;
      T* const target = sums.data() + (parts > 1 ? unit : task) * size;
      correlation.sum(item / slices, channels_of(item), part_of(correlation.piece_count(), parts, unit % parts), target,
                      stride);
      if (parts == 1) write(item, target);
    }
  });
  for (int64_t item = 0; item < items && parts > 1; ++item) {
    add_parts(sums.data() + item * parts * size, parts, size);
    write(item, sums.data() + item * parts * size);
  }
}

template void correlate(const Context&, const ConvProblem&, Images<const float>, Images<const float>, float*);
template void correlate(const Context&, const ConvProblem&, Images<const double>, Images<const double>, double*);

}  // namespace sampan::cpu
