#include "kernels/cpu/conv/depthwise.h"

#include <algorithm>

#include "kernels/cpu/conv/blocks.h"
#include "kernels/cpu/conv/patches.h"
#include "kernels/cpu/conv/schedule.h"

namespace sampan::cpu {
namespace {

// The work is a piece of the output for a slice of the channels, one vector wide.
struct DepthwisePlan {
  DepthwisePlan(const ConvProblem& problem, int64_t lane_count)
      : lanes(lane_count),
        slices(divide_up(problem.groups, lanes)),
        pieces(problem, 1024, 1),
        layout(problem, pieces.largest(), lanes, Arrangement::channels_last),
        taps(layout.tap_offsets(problem, 1)),
        pixels(layout.pixel_offsets(problem, pieces.largest())) {}

  int64_t lanes;
  int64_t slices;
  Pieces pieces;
  PatchLayout layout;
  std::vector<int64_t> taps;
  std::vector<int64_t> pixels;
};

}  // namespace

template <class T>
void convolve_depthwise(const Context& context, const ConvProblem& problem, Images<const T> input, Filters<T> filters,
                        const T* bias, Images<T> output) {
  const auto copy = SAMPAN_SELECT(copy_box<T>);
  const DepthwisePlan plan(problem, SAMPAN_SELECT(tile_shape<T>)().lanes);
  const int64_t lanes = plan.lanes;
  const int64_t width = problem.columns.output;

  const int64_t filter_size = (problem.taps() + 1) * lanes;
  std::vector<T> packed(plan.slices * filter_size);
  for (int64_t slice = 0; slice < plan.slices; ++slice) {
    const int64_t channels = std::min(lanes, problem.groups - slice * lanes);
    T* const filter = packed.data() + slice * filter_size;
    copy(filters.data + slice * lanes * filters.group_stride, filter,
         {problem.rows.taps, filters.row_stride, problem.columns.taps * lanes},
         {problem.columns.taps, filters.column_stride, lanes}, {channels, filters.group_stride, 1});
    if (bias != nullptr) std::copy_n(bias + slice * lanes, channels, filter + filter_size - lanes);
  }

  share_out(threads_for(context, problem), plan.pieces.count() * plan.slices, [&](Range items) {
    Patches<T> patches(problem, plan.layout);
    const Workspace<T> result(std::ssize(plan.pixels) * lanes);
    for (int64_t item = items.begin; item < items.end; ++item) {
      const Piece piece = plan.pieces[item / plan.slices];
      const int64_t slice = item % plan.slices;
      const int64_t channels = std::min(lanes, problem.groups - slice * lanes);
      const T* const data = patches.fill(input.at(0, slice * lanes), channels, piece);
      SAMPAN_SELECT(filter_channels<T>)(
          {data, plan.pixels.data(), piece.rows * width, plan.taps.data(), problem.taps()},
          packed.data() + slice * filter_size, result.data());
      copy(result.data(), output.at(piece.image, slice * lanes, piece.row).data, {channels, 1, output.channel_stride},
           {piece.rows, width * lanes, output.row_stride}, {width, lanes, output.column_stride});
    }
  });
}

template <class T>
void correlate_depthwise(const Context& context, const ConvProblem& problem, Images<const T> input,
                         Images<const T> output_grad, T* filter_grad) {
  const auto copy = SAMPAN_SELECT(copy_box<T>);
  const DepthwisePlan plan(problem, SAMPAN_SELECT(tile_shape<T>)().lanes);
  const int64_t lanes = plan.lanes;
  const int64_t taps = problem.taps();
  const int64_t items = plan.pieces.count() * plan.slices;
  const int64_t parts = std::min<int64_t>(threads_for(context, problem), items);
  const int64_t size = plan.slices * taps * lanes;
  std::vector<T> sums(parts * size);

  run_tasks(static_cast<int>(parts), [&](int part) {
    Patches<T> patches(problem, plan.layout);
    const Workspace<T> grads(std::ssize(plan.pixels) * lanes);
    std::fill_n(grads.data(), std::ssize(plan.pixels) * lanes, T{});
    const Range mine = part_of(items, parts, part);
    for (int64_t item = mine.begin; item < mine.end; ++item) {
      const Piece piece = plan.pieces[item / plan.slices];
      const int64_t slice = item % plan.slices;
      const int64_t channels = std::min(lanes, problem.groups - slice * lanes);
      const int64_t pixels = piece.rows * problem.columns.output;
      const T* const data = patches.fill(input.at(0, slice * lanes), channels, piece);
      copy(output_grad.at(piece.image, slice * lanes, piece.row).data, grads.data(), {1, 0, 0},
           {pixels, output_grad.column_stride, lanes}, {channels, output_grad.channel_stride, 1});
      SAMPAN_SELECT(correlate_channels<T>)({data, plan.pixels.data(), pixels, plan.taps.data(), taps}, grads.data(),
                                           sums.data() + part * size + slice * taps * lanes);
    }
  });

  add_parts(sums.data(), parts, size);
  for (int64_t slice = 0; slice < plan.slices; ++slice) {
    copy(sums.data() + slice * taps * lanes, filter_grad + slice * lanes * taps, {1, 0, 0},
         {std::min(lanes, problem.groups - slice * lanes), 1, taps}, {taps, lanes, 1});
  }
}

template void convolve_depthwise(const Context&, const ConvProblem&, Images<const float>, Filters<float>, const float*,
                                 Images<float>);
template void convolve_depthwise(const Context&, const ConvProblem&, Images<const double>, Filters<double>,
                                 const double*, Images<double>);
template void correlate_depthwise(const Context&, const ConvProblem&, Images<const float>, Images<const float>, float*);
template void correlate_depthwise(const Context&, const ConvProblem&, Images<const double>, Images<const double>,
                                  double*);

}  // namespace sampan::cpu
