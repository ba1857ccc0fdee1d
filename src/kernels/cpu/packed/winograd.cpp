// Winograd's minimal filtering for 3 x 3 taps (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
// Tiles of the input and the filters are transformed, multiplied point by point, which over the channels is one matrix
// product for each point, and transformed back.

#include <algorithm>

#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/packed/packed.h"

namespace sampan::cpu {
namespace {

constexpr int kMostPoints = 36;
// Each weight is fetched from afar once for a block of tiles.
constexpr int64_t kLeastBlock = 24;
constexpr int64_t kCachedFloats = 64 << 10;

// A block of tiles on its way through the three stages.
class TileBlock {
 public:
  TileBlock(int side, const ConvProblem& problem, int64_t capacity)
      : side_(side),
        problem_(problem),
        across_(divide_up(problem.columns.output, side)),
        down_(divide_up(problem.rows.output, side)),
        input_plane_(capacity * problem.inputs + kSkew),
        output_plane_(capacity * problem.outputs + kSkew),
        inputs_(points() * input_plane_),
        outputs_(points() * output_plane_),
        zeros_(std::max(problem.inputs, problem.outputs)) {}

  int64_t points() const { return (side_ + 2) * (side_ + 2); }

  // The block starts at tile `first`; `tiles` count from there.
  void transform_input(const float* input, int64_t first, Range tiles) const {
    const ConvAxis& rows = problem_.rows;
    const ConvAxis& columns = problem_.columns;
    const float* pixels[kMostPoints];
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const auto [image, top, left] = place(first + tile);
      const float** pixel = pixels;
      for (int64_t y = top - rows.padding; y < top - rows.padding + side_ + 2; ++y) {
        for (int64_t x = left - columns.padding; x < left - columns.padding + side_ + 2; ++x) {
          const bool inside = y >= 0 && y < rows.input && x >= 0 && x < columns.input;
          *pixel++ = inside ? input + ((image * rows.input + y) * columns.input + x) * problem_.inputs : zeros_.data();
        }
      }
      SAMPAN_SELECT(winograd_input)(side_, pixels, problem_.inputs, inputs_.data() + tile * problem_.inputs,
                                    input_plane_);
    }
  }

  void multiply(const float* packed, int64_t tiles, Range points) const {
    const int64_t width = SAMPAN_SELECT(tile_shape<float>)().panel_width;
    const int64_t depth = problem_.inputs;
    const int64_t column_step = even_block(problem_.outputs, std::max(width, kCachedFloats / 2 / depth), width);
    for (int64_t point = points.begin; point < points.end; ++point) {
      const float* const filters = packed + point * depth * round_up(problem_.outputs, width);
      for (int64_t column = 0; column < problem_.outputs; column += column_step) {
        SAMPAN_SELECT(multiply_block<float>)({tiles, std::min(column_step, problem_.outputs - column), depth,
                                              outputs_.data() + point * output_plane_ + column, problem_.outputs},
                                             {inputs_.data() + point * input_plane_, depth, 1},
                                             {filters + column * depth, width, depth * width});
      }
    }
  }

  void transform_output(const PackedOutput& output, int64_t first, Range tiles) const {
    const int64_t height = problem_.rows.output;
    const int64_t width = problem_.columns.output;
    const int64_t channels = problem_.outputs;
    const Workspace<float> discarded(channels);
    Finisher finish(output);
    float* pixels[kMostPoints];
    int64_t unfinished = tiles.begin;
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const auto [image, top, left] = place(first + tile);
      float** pixel = pixels;
      for (int64_t y = top; y < top + side_; ++y) {
        for (int64_t x = left; x < left + side_; ++x) {
          *pixel++ = y < height && x < width ? output.data() + ((image * height + y) * width + x) * channels
                                             : discarded.data();
        }
      }
      SAMPAN_SELECT(winograd_output)(side_, outputs_.data() + tile * channels, output_plane_, channels,
                                     output.bias != nullptr ? output.bias : zeros_.data(), pixels);
      if (left + side_ < width && tile + 1 < tiles.end) continue;
      for (int64_t y = top; y < std::min(top + side_, height); ++y) {
        const int64_t line = (image * height + y) * width;
        finish({line + left - (tile - unfinished) * side_, line + std::min(left + side_, width)}, {0, channels});
      }
      unfinished = tile + 1;
    }
  }

 private:
  static constexpr int64_t kSkew = 16;  // keeps the planes out of each other's cache sets

  struct Place {
    int64_t image;
    int64_t top;
    int64_t left;
  };
  Place place(int64_t tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * side_, tile % across_ * side_};
  }

  int side_;
  const ConvProblem& problem_;
  int64_t across_;
  int64_t down_;
  int64_t input_plane_;
  int64_t output_plane_;
  Workspace<float> inputs_;
  Workspace<float> outputs_;
  std::vector<float> zeros_;
};

}  // namespace

void transform_winograd_filters(const Context& context, int outputs_per_side, Matrix<const float> weights,
                                int64_t inputs, int64_t outputs, float* packed) {
  const int64_t width = SAMPAN_SELECT(tile_shape<float>)().panel_width;
  const int64_t panels = divide_up(outputs, width);
  context.parallel_for(panels, 1 + 4096 / (inputs * width), [&](int64_t begin, int64_t end) {
    const Workspace<float> taps(inputs * 9 * width);
    for (int64_t panel = begin; panel < end; ++panel) {
      pack_panels(submatrix(weights, 0, panel * width), inputs * 9, std::min(width, outputs - panel * width),
                  taps.data());
      for (int64_t input = 0; input < inputs; ++input) {
        SAMPAN_SELECT(winograd_filter)(outputs_per_side, taps.data() + input * 9 * width, width,
                                       packed + (panel * inputs + input) * width, panels * inputs * width);
      }
    }
  });
}

void convolve_winograd(const Context& context, int outputs_per_side, const ConvProblem& problem, const float* input,
                       const float* packed, const PackedOutput& output) {
  const int side = outputs_per_side;
  const int threads = threads_for(context, problem);
  const int64_t tiles = problem.batch * divide_up(problem.rows.output, side) * divide_up(problem.columns.output, side);
  const int64_t points = (side + 2) * (side + 2);
  const int64_t limit = std::max(kLeastBlock, kCachedFloats / (points * (problem.inputs + problem.outputs)));

  // With few tiles the threads share one block, so that each reads only its own part of the weights.
  if (tiles <= 2 * limit + kTileRows) {
    const TileBlock block(side, problem, tiles);
    share_out(threads, tiles, [&](Range part) { block.transform_input(input, 0, part); });
    share_out(threads, points, [&](Range part) { block.multiply(packed, tiles, part); });
    return share_out(threads, tiles, [&](Range part) { block.transform_output(output, 0, part); });
  }
  share_out(threads, tiles, [&](Range part) {
    const int64_t step = even_block(part.size(), limit, kTileRows);
    const TileBlock block(side, problem, step);
    for (int64_t first = part.begin; first < part.end; first += step) {
      const int64_t count = std::min(step, part.end - first);
      block.transform_input(input, first, {0, count});
      block.multiply(packed, count, {0, points});
      block.transform_output(output, first, {0, count});
    }
  });
}

}  // namespace sampan::cpu
