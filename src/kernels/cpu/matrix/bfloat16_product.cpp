// A product of bfloat16 matrices is one of matrices of pairs, half as deep, with another instruction in the tile.

#include "kernels/cpu/matrix/bfloat16_product.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/bfloat16_loops.h"
#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {
namespace {

// The float32 sums of this much of the result wait in the second-level cache to be rounded.
constexpr int64_t kSummedRows = 384;
constexpr int64_t kSummedColumns = 256;

// A matrix [depth, width] as [depth / 2, width] pairs, with a zero after an odd depth.
class Pairs {
 public:
  Pairs(const Context& context, Matrix<const BFloat16> source, int64_t depth, int64_t width)
      : is_in_place_(source.row_stride == 1 && depth % 2 == 0 && source.column_stride % 2 == 0 &&
                     reinterpret_cast<uintptr_t>(source.data) % sizeof(float) == 0),
        memory_(is_in_place_ ? 0 : divide_up(depth, 2) * width),
        matrix_(is_in_place_
                    ? Matrix<const float>{reinterpret_cast<const float*>(source.data), 1, source.column_stride / 2}
                    : Matrix<const float>{memory_.data(), width, 1}) {
    if (is_in_place_) return;
    context.parallel_for(divide_up(depth, 2), 1 + (1 << 15) / width, [&](int64_t begin, int64_t end) {
      for (int64_t k = begin; k < end; ++k) {
        const uint16_t* const earlier = &submatrix(source, 2 * k, 0).data->bits;
        const uint16_t* const later = 2 * k + 1 < depth ? earlier + source.row_stride : nullptr;
        join(earlier, later, source.column_stride, memory_.data() + k * width, width);
      }
    });
  }

  Matrix<const float> from(int64_t column) const { return submatrix(matrix_, 0, column); }

 private:
  static void join(const uint16_t* earlier, const uint16_t* later, int64_t step, float* pairs, int64_t count) {
    if (step == 1) return SAMPAN_SELECT(make_pairs)(earlier, later, pairs, count);
    for (int64_t i = 0; i < count; ++i) {
      const uint16_t pair[2] = {earlier[i * step], later != nullptr ? later[i * step] : uint16_t{0}};
      std::memcpy(pairs + i, pair, sizeof pair);
    }
  }

  bool is_in_place_;
  Workspace<float> memory_;
  Matrix<const float> matrix_;
};

}  // namespace

void multiply_matrices(const Context& context, const Block<BFloat16>& block, Matrix<const BFloat16> left,
                       Matrix<const BFloat16> right) {
  const Pairs rows_of_left(context, transposed(left), block.depth, block.rows);
  const Pairs columns_of_right(context, right, block.depth, block.columns);
  const int64_t depth = divide_up(block.depth, 2);
  const int64_t width = SAMPAN_SELECT(tile_shape<float>)().panel_width;
  share_product(context, block.rows, block.columns, depth, width, [&](Range my_rows, Range my_columns) {
    const int64_t row_step = even_block(my_rows.size(), kSummedRows, kTileRows);
    const int64_t column_step = even_block(my_columns.size(), kSummedColumns, width);
    const Workspace<float> sums(row_step * column_step);
    const Workspace<float> bias(column_step);
    const BFloat16* const given_bias = block.epilogue.column_bias;
    for (int64_t column = my_columns.begin; column < my_columns.end; column += column_step) {
      const int64_t columns = std::min(column_step, my_columns.end - column);
      if (given_bias != nullptr) SAMPAN_SELECT(widen_bfloat16)(&given_bias[column].bits, bias.data(), columns);
      const Epilogue<float> epilogue{nullptr, given_bias != nullptr ? bias.data() : nullptr, false};
      for (int64_t row = my_rows.begin; row < my_rows.end; row += row_step) {
        const int64_t rows = std::min(row_step, my_rows.end - row);
        multiply_pairs({rows, columns, depth, sums.data(), column_step, epilogue}, transposed(rows_of_left.from(row)),
                       columns_of_right.from(column));
        for (int64_t i = 0; i < rows; ++i) {
          BFloat16& target = block.result[(row + i) * block.result_stride + column];
          SAMPAN_SELECT(narrow_to_bfloat16)(sums.data() + i * column_step, &target.bits, columns);
        }
      }
    }
  });
}

}  // namespace sampan::cpu
