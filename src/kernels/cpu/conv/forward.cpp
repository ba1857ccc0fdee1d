// The convolution as a product of filters and patches. Either pixels or output channels can lie along the vector
// lanes; which is faster depends on how well each fills them, and on what has to be transposed.

#include <algorithm>

#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/conv/patches.h"
#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/conv/winograd.h"

namespace sampan::cpu {
namespace {

template <class T>
struct Operands {
  Images<const T> input;
  Filters<T> filters;
  const T* bias;
  Images<T> output;
};

// Whether the pixels of a plane are `step` apart, from one row to the next as well.
template <class T>
bool has_pixel_step(const ConvProblem& problem, Images<T> output, int64_t step) {
  return output.column_stride == step && output.row_stride == step * problem.columns.output;
}

// Enough pixels to repay a pass over the filters, and more while their patches stay in the second-level cache.
int64_t pixels_per_piece(const ConvProblem& problem) {
  return std::clamp<int64_t>(32768 / (problem.inputs * problem.columns.taps + problem.outputs), 256, 2048);
}

// [outputs, depth] filters times [depth, pixels] patches. The filters are read where they lie.
template <class T>
void convolve_along_pixels(int threads, const ConvProblem& problem, const Operands<T>& operands) {
  const Filters<T>& filters = operands.filters;
  const Images<T>& output = operands.output;
  const Pieces pieces(problem, pixels_per_piece(problem), 1);
  const PatchLayout layout(problem, pieces.largest(), problem.inputs, Arrangement::consecutive_pixels);
  const std::vector<int64_t> taps = layout.tap_offsets(problem, problem.inputs);
  const Multiples filter_rows(problem.outputs, filters.output_stride);
  std::vector<int64_t> filter_taps(problem.depth());
  for (int64_t k = 0, tap_count = problem.taps(); k < problem.depth(); ++k) {
    filter_taps[k] = k >= tap_count ? filter_taps[k - tap_count] + filters.input_stride
                                    : k / problem.columns.taps * filters.row_stride +
                                          k % problem.columns.taps * filters.column_stride;
  }

  const int64_t width = problem.columns.output;
  const int64_t panel_width = SAMPAN_SELECT(tile_shape<T>)().panel_width;
  const bool in_place = has_pixel_step(problem, output, 1);
  const int64_t items = pieces.count() * problem.groups;
  const int64_t parts = parts_for_balance(items, problem.outputs / (2 * kTileRows), threads);
  share_out(threads, items * parts, [&](Range units) {
    Patches<T> patches(problem, layout);
    const Workspace<T> staged(in_place ? 0 : problem.outputs * pieces.largest().rows * width);
    for (int64_t unit = units.begin; unit < units.end; ++unit) {
      const Piece piece = pieces[unit % items / problem.groups];
      const int64_t group = unit % problem.groups;
      const Range channels = part_of(problem.outputs, parts, unit / items, 2);
      const int64_t first = group * problem.outputs + channels.begin;
      const int64_t pixels = piece.rows * width;
      T* const target = output.at(piece.image, first, piece.row).data;
      multiply_in_blocks<T>(
          problem,
          {channels.size(), pixels, problem.depth(), in_place ? target : staged.data(),
           in_place ? output.channel_stride : pixels, shifted<T>({operands.bias, nullptr, false}, first, 0)},
          {filters.data + group * filters.group_stride, filter_rows.data() + channels.begin, filter_taps.data(),
           patches.fill(operands.input.at(0, group * problem.inputs), problem.inputs, piece), taps.data(),
           panel_width});
      if (in_place) continue;
      SAMPAN_SELECT(copy_box<T>)(staged.data(), target, {channels.size(), pixels, output.channel_stride},
                                 {piece.rows, width, output.row_stride}, {width, 1, output.column_stride});
    }
  });
}

// [pixels, depth] patches times [depth, outputs] filters. A piece may hold several small images.
template <class T>
void convolve_along_channels(int threads, const ConvProblem& problem, const Operands<T>& operands) {
  const Filters<T>& filters = operands.filters;
  const Images<T>& output = operands.output;
  const int64_t panel_width = SAMPAN_SELECT(tile_shape<T>)().panel_width;
  const int64_t panels = divide_up(problem.outputs, panel_width);
  const int64_t panel_size = problem.depth() * panel_width;
  const Workspace<T> packed(problem.groups * panels * panel_size);
  share_out(panels * panel_size < 16384 ? 1 : threads, problem.groups * panels, [&](Range range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t first = i % panels * panel_width;
      pack_filters(problem, filters, filters.data + i / panels * filters.group_stride + first * filters.output_stride,
                   std::min(panel_width, problem.outputs - first), panel_width, packed.data() + i * panel_size);
    }
  });

  const Pieces pieces(problem, pixels_per_piece(problem), divide_up(problem.batch, threads));
  const PatchLayout layout(problem, pieces.largest(), problem.inputs,
                           operands.input.is_channels_last() ? Arrangement::channels_last : Arrangement::planes);
  const std::vector<int64_t> taps = layout.tap_offsets(problem, problem.inputs);
  const std::vector<int64_t> pixels = layout.pixel_offsets(problem, pieces.largest());
  const Multiples panel_rows(problem.depth(), panel_width);

  const int64_t width = problem.columns.output;
  const bool in_place = output.channel_stride == 1 && has_pixel_step(problem, output, output.column_stride) &&
                        output.image_stride == problem.pixels() * output.column_stride;
  const int64_t step = std::min<int64_t>(panels * panel_width, 64);  // channels at a time; a multiple of any panel
  const int64_t items = pieces.count() * problem.groups;
  const int64_t parts = parts_for_balance(items, panels, threads);
  share_out(threads, items * parts, [&](Range units) {
    Patches<T> patches(problem, layout);
    const Workspace<T> staged(in_place ? 0 : std::ssize(pixels) * step);
    for (int64_t unit = units.begin; unit < units.end; ++unit) {
      const Piece piece = pieces[unit % items / problem.groups];
      const int64_t group = unit % problem.groups;
      const Range channels = part_of(problem.outputs, parts, unit / items, panel_width);
      const int64_t plane = piece.rows * width;
      const T* const data = patches.fill(operands.input.at(0, group * problem.inputs), problem.inputs, piece);
      for (int64_t channel = channels.begin; channel < channels.end; channel += step) {
        const int64_t count = std::min(step, channels.end - channel);
        const int64_t first = group * problem.outputs + channel;
        const Images<T> target = output.at(piece.image, first, piece.row);
        multiply_in_blocks<T>(
            problem,
            {piece.images * plane, count, problem.depth(), in_place ? target.data : staged.data(),
             in_place ? output.column_stride : step, shifted<T>({nullptr, operands.bias, false}, 0, first)},
            {data, pixels.data(), taps.data(), packed.data() + (group * panels + channel / panel_width) * panel_size,
             panel_rows.data(), panel_size});
        for (int64_t image = 0; image < piece.images && !in_place; ++image) {
          SAMPAN_SELECT(copy_box<T>)(staged.data() + image * plane * step, target.at(image, 0).data,
                                     {count, 1, output.channel_stride}, {piece.rows, width * step, output.row_stride},
                                     {width, step, output.column_stride});
        }
      }
    }
  });
}

// Estimates both algorithms for one image and group, in multiply-adds of one lane.
bool prefers_pixels(const ConvProblem& problem, TileShape tile, bool channels_last, bool in_place) {
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const double copy = 0.5 * real(tile.lanes);
  const double transpose = 1.25 * real(tile.lanes);
  const double pixels = real(problem.pixels());
  const double inputs = pixels * real(problem.inputs * std::min(problem.rows.taps, problem.rows.stride));
  const double outputs = pixels * real(problem.outputs);
  const double depth = real(problem.depth());

  const bool gathers = channels_last || problem.columns.stride > 1 || problem.columns.output < tile.lanes;
  // Each row of taps shifts the pixels, after which many loads straddle two cache lines.
  const double pace = problem.rows.taps > problem.rows.stride ? 1.125 : 1;
  const double along_pixels =
      pace * depth * real(round_up(problem.outputs, 2) * charged_columns(problem.pixels(), tile)) +
      inputs * real(problem.columns.taps) * (gathers ? transpose : copy) + (in_place ? 0 : outputs * transpose);
  const double along_channels = depth * pixels * real(charged_columns(problem.outputs, tile)) +
                                inputs * real(std::min(problem.columns.taps, problem.columns.stride)) * copy +
                                (channels_last ? 0 : outputs * transpose) +
                                depth * real(problem.outputs) * 2 * transpose / real(problem.batch);
  return along_pixels < along_channels;
}

}  // namespace

template <class T>
void convolve(const Context& context, const ConvProblem& problem, Images<const T> input, Filters<T> filters,
              const T* bias, Images<T> output) {
  if (is_depthwise(problem)) return convolve_depthwise(context, problem, input, filters, bias, output);
  if constexpr (std::is_same_v<T, float>) {
    if (suits_winograd(problem)) return convolve_by_winograd(context, problem, input, filters, bias, output);
  }
  const bool along_pixels = prefers_pixels(problem, SAMPAN_SELECT(tile_shape<T>)(), input.is_channels_last(),
                                           has_pixel_step(problem, output, 1));
  const auto algorithm = along_pixels ? convolve_along_pixels<T> : convolve_along_channels<T>;
  algorithm(threads_for(context, problem), problem, {input, filters, bias, output});
}

template void convolve(const Context&, const ConvProblem&, Images<const float>, Filters<float>, const float*,
                       Images<float>);
template void convolve(const Context&, const ConvProblem&, Images<const double>, Filters<double>, const double*,
                       Images<double>);

}  // namespace sampan::cpu
