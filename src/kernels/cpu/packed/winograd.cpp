// Winograd's minimal filtering for 3 x 3 taps (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
// Tiles of the input and the filters are transformed, multiplied point by point, which over the channels is one matrix
// product for each point, and transformed back.

#include "kernels/cpu/packed/winograd.h"

#include <algorithm>

#include "kernels/cpu/conv/patches.h"
#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/packed/panels.h"

namespace sampan::cpu {
namespace {

constexpr int kMostPoints = 36;
// Each weight is fetched from afar once for a block of tiles.
constexpr int64_t kLeastBlock = 30;
constexpr int64_t kTilesAhead = 2;  // whose pixels a transform fetches
constexpr int64_t kSkew = 16;       // keeps planes out of each other's cache sets
constexpr int64_t kCachedFloats = 64 << 10;

struct Place {
  int64_t image;
  int64_t top;
  int64_t left;
};

template <class T>
struct Pixels {
  T* data;
  int64_t height;
  int64_t width;
  int64_t channels;
};

// The addresses of a square of pixels, with `outside` for those past an edge.
template <class T>
void find_pixels(Pixels<T> images, Place corner, int side, T* outside, T** found) {
  for (int64_t y = corner.top; y < corner.top + side; ++y) {
    for (int64_t x = corner.left; x < corner.left + side; ++x) {
      const bool inside = y >= 0 && y < images.height && x >= 0 && x < images.width;
      *found++ =
          inside ? images.data + ((corner.image * images.height + y) * images.width + x) * images.channels : outside;
    }
  }
}

// The elements from the filters of one point to those of the next.
int64_t filter_plane(int64_t inputs, int64_t outputs) { return panels_size(inputs, outputs) + kSkew; }

// A block of tiles on its way through the three stages, for some of the output channels.
class TileBlock {
 public:
  TileBlock(int side, const ConvProblem& problem, int64_t capacity, Range channels)
      : side_(side),
        problem_(problem),
        channels_(channels),
        across_(divide_up(problem.columns.output, side)),
        down_(divide_up(problem.rows.output, side)),
        input_plane_(capacity * problem.inputs + kSkew),
        output_plane_(capacity * channels.size() + kSkew),
        inputs_(points() * input_plane_),
        outputs_(points() * output_plane_),
        zeros_(std::max(problem.inputs, problem.outputs)),
        input_rows_(capacity, problem.inputs),
        output_rows_(capacity, channels.size()) {}

  int64_t points() const { return (side_ + 2) * (side_ + 2); }

  // The block starts at tile `first`; `tiles` count from there.
  void transform_input(const float* input, int64_t first, Range tiles) const {
    const ConvAxis& rows = problem_.rows;
    const ConvAxis& columns = problem_.columns;
    const int64_t ahead = kTilesAhead * side_ * problem_.inputs;
    const float* pixels[kMostPoints];
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const auto [image, top, left] = place(first + tile);
      find_pixels<const float>({input, rows.input, columns.input, problem_.inputs},
                               {image, top - rows.padding, left - columns.padding}, side_ + 2, zeros_.data(), pixels);
      SAMPAN_SELECT(winograd_input)(side_, pixels, ahead, problem_.inputs, inputs_.data() + tile * problem_.inputs,
                                    input_plane_);
    }
  }

  void transform_output_grad(const float* grad, int64_t first, Range tiles) const {
    const float* pixels[kMostPoints];
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      find_pixels<const float>({grad, problem_.rows.output, problem_.columns.output, problem_.outputs},
                               place(first + tile), side_, zeros_.data(), pixels);
      SAMPAN_SELECT(winograd_output_grad)(pixels, problem_.outputs, outputs_.data() + tile * problem_.outputs,
                                          output_plane_);
    }
  }

  // The pixels that `count` tiles from `first` on read, up to where the image ends.
  Lookahead pixels_of(const float* input, int64_t first, int64_t count) const {
    const ConvAxis& rows = problem_.rows;
    const int64_t line = problem_.columns.input * problem_.inputs;
    const auto [image, top, left] = place(first);
    const int64_t y = std::clamp<int64_t>(top - rows.padding, 0, rows.input);
    const float* const start = input + (image * rows.input + y) * line;
    if (count > across_) return look_at(start, std::min(divide_up(count, across_) * side_ + 2, rows.input - y) * line);
    return look_at(start + std::min(left * problem_.inputs, line), (count * side_ + 2) * problem_.inputs,
                   std::min<int64_t>(side_ + 2, rows.input - y), line);
  }

  void multiply(const float* packed, int64_t tiles, bool is_cached, Lookahead next_input) const {
    const int64_t plane = filter_plane(problem_.inputs, problem_.outputs);
    const float* const first = packed + channels_.begin * problem_.inputs;
    for (int64_t point = 0; point < points(); ++point) {
      const PanelWeights weights{first + point * plane, problem_.inputs, channels_.size(), {0, channels_.size()}};
      const ProductRows rows{tiles,   inputs_.data() + point * input_plane_,   input_rows_.data(),
                             nullptr, outputs_.data() + point * output_plane_, output_rows_.data()};
      const float* const next = first + (point + 1) % points() * plane;
      multiply_by_panels(rows, weights, {}, is_cached ? nullptr : next, next_input, points() - point);
    }
  }

  // `sums` is [outputs, inputs].
  void correlate(int64_t tiles, int64_t point, float* sums, bool accumulate) const {
    multiply_matrices<float>(
        {{}, 1}, {problem_.outputs, problem_.inputs, tiles, sums, problem_.inputs, {nullptr, nullptr, accumulate}},
        {outputs_.data() + point * output_plane_, 1, problem_.outputs},
        {inputs_.data() + point * input_plane_, problem_.inputs, 1});
  }

  void transform_output(const PackedOutput& output, int64_t first, Range tiles) const {
    const int64_t height = problem_.rows.output;
    const int64_t width = problem_.columns.output;
    const int64_t channels = problem_.outputs;
    const Workspace<float> discarded(channels);
    const int64_t ahead = kTilesAhead * side_ * channels;
    Finisher finish(output);
    Finish in_registers = finish.in_registers();
    in_registers.bias = in_registers.bias != nullptr ? in_registers.bias + channels_.begin : zeros_.data();
    float* pixels[kMostPoints];
    const float* addends[kMostPoints];
    int64_t unfinished = tiles.begin;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const auto [image, top, left] = place(first + tile);
      find_pixels<float>({output.data() + channels_.begin, height, width, channels}, {image, top, left}, side_,
                         discarded.data(), pixels);
      if (in_registers.addend != nullptr) {
        find_pixels<const float>({in_registers.addend + channels_.begin, height, width, channels}, {image, top, left},
                                 side_, zeros_.data(), addends);
      }
      SAMPAN_SELECT(winograd_output)(side_, outputs_.data() + tile * channels_.size(), output_plane_, channels_.size(),
                                     in_registers, addends, pixels, ahead);
      if (left + side_ < width && tile + 1 < tiles.end) continue;
      for (int64_t y = top; y < std::min(top + side_, height); ++y) {
        const int64_t line = (image * height + y) * width;
        finish({line + left - (tile - unfinished) * side_, line + std::min(left + side_, width)}, channels_);
      }
      unfinished = tile + 1;
    }
  }

 private:
  Place place(int64_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * side_, tile % across_ * side_};
  }

  int side_;
  const ConvProblem& problem_;
  Range channels_;
  int64_t across_;
  int64_t down_;
  int64_t input_plane_;
  int64_t output_plane_;
  Workspace<float> inputs_;
  Workspace<float> outputs_;
  std::vector<float> zeros_;
  Multiples input_rows_;
  Multiples output_rows_;
};

}  // namespace

int64_t count_winograd_tiles(int side, const ConvProblem& problem) {
  return problem.batch * divide_up(problem.rows.output, side) * divide_up(problem.columns.output, side);
}

int64_t winograd_filters_size(int side, int64_t inputs, int64_t outputs) {
  return (side + 2) * (side + 2) * filter_plane(inputs, outputs);
}

void transform_winograd_filters(const Context& context, int side, Filters<float> filters, int64_t inputs,
                                int64_t outputs, float* packed) {
  const int64_t width = panel_width();
  const int64_t panels = divide_up(outputs, width);
  const ConvProblem shape{1, 1, inputs, outputs, {.taps = 3}, {.taps = 3}};
  context.parallel_for(panels, 1 + 2048 / (inputs * width), [&](int64_t begin, int64_t end) {
    const Workspace<float> taps(inputs * 9 * width);
    for (int64_t panel = begin; panel < end; ++panel) {
      const int64_t count = std::min(width, outputs - panel * width);
      const int64_t length = panel_row_length(count);
      pack_filters(shape, filters, filters.data + panel * width * filters.output_stride, count, length, taps.data());
      for (int64_t input = 0; input < inputs; ++input) {
        SAMPAN_SELECT(winograd_filter)(side, taps.data() + input * 9 * length, length,
                                       packed + panel * inputs * width + input * length, filter_plane(inputs, outputs));
      }
    }
  });
}

void convolve_winograd(const Context& context, int side, const ConvProblem& problem, const float* input,
                       const float* packed, const PackedOutput& output) {
  const int threads = threads_for(context, problem);
  const int64_t tiles = count_winograd_tiles(side, problem);
  const int64_t points = (side + 2) * (side + 2);
  // Threads that split the channels each transform the same input, which is quicker than handing it from core to core.
  // The last of them takes what does not fill a panel, as the transforms need whole vectors.
  const int64_t whole_panels = problem.outputs / panel_width() * panel_width();
  const int channel_parts = column_parts_for(tiles, whole_panels, threads);
  run_tasks(threads, [&](int task) {
    const Range mine = part_of(tiles, threads / channel_parts, task / channel_parts);
    Range channels = part_of(whole_panels, channel_parts, task % channel_parts, panel_width());
    if (channels.end == whole_panels) channels.end = problem.outputs;
    if (mine.size() == 0) return;
    const int64_t filters = problem.inputs * channels.size();
    const int64_t limit =
        std::max({kLeastBlock, kCachedFloats / (points * (problem.inputs + channels.size())), filters / 1024});
    const int64_t step = even_block(mine.size(), limit, kPanelRows);
    const TileBlock block(side, problem, step, channels);
    for (int64_t first = mine.begin; first < mine.end; first += step) {
      const int64_t count = std::min(step, mine.end - first);
      block.transform_input(input, first, {0, count});
      block.multiply(packed, count, first > mine.begin && points * filters <= 2 * kCachedFloats,
                     first + count < mine.end ? block.pixels_of(input, first + count, step) : Lookahead{});
      block.transform_output(output, first, {0, count});
    }
  });
}

void correlate_winograd(const Context& context, const ConvProblem& problem, const float* input,
                        const float* output_grad, float* filter_grad) {
  const int threads = threads_for(context, problem);
  const int64_t tiles = count_winograd_tiles(2, problem);
  const int64_t plane = problem.outputs * problem.inputs + kSkew;
  // Where the sums are small, each thread has its own and takes a part of the tiles. Else it takes some of the points.
  const int parts = 16 * plane <= 4 * kCachedFloats + 256 && tiles >= int64_t{128} * threads ? threads : 1;
  const Workspace<float> sums(parts * 16 * plane);
  run_tasks(parts, [&](int part) {
    const Range mine = part_of(tiles, parts, part);
    const int64_t step = even_block(mine.size(), parts > 1 ? 64 : 192);
    const TileBlock block(2, problem, step, {0, problem.outputs});
    for (int64_t first = mine.begin; first < mine.end; first += step) {
      const int64_t count = std::min(step, mine.end - first);
      share_out(threads / parts, count, [&](Range some) {
        block.transform_input(input, first, some);
        block.transform_output_grad(output_grad, first, some);
      });
      share_out(threads / parts, 16, [&](Range points) {
        for (int64_t point = points.begin; point < points.end; ++point) {
          block.correlate(count, point, sums.data() + (part * 16 + point) * plane, first > mine.begin);
        }
      });
    }
  });
  share_out(threads, problem.outputs, [&](Range outputs) {
    const int64_t size = 9 * problem.inputs;
    const Workspace<float> taps(parts * size);
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      for (int part = 0; part < parts; ++part) {
        SAMPAN_SELECT(winograd_filter_grad)(sums.data() + part * 16 * plane + output * problem.inputs, plane,
                                            problem.inputs, taps.data() + part * size);
      }
      add_parts(taps.data(), parts, size);
      SAMPAN_SELECT(copy_box<float>)(taps.data(), filter_grad + output * size, {1, 0, 0}, {9, problem.inputs, 1},
                                     {problem.inputs, 1, 9});
    }
  });
}

}  // namespace sampan::cpu
