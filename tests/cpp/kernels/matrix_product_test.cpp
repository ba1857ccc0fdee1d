#include "kernels/cpu/matrix/product.h"
#include "kernels/each_isa.h"
#include "kernels/guarded_buffer.h"

namespace sampan::cpu {
namespace {

enum class Order { rows, columns, scattered };

template <class T>
struct Operand {
  Operand(int64_t rows, int64_t columns, Order order, uint32_t seed)
      : buffer(rows * columns * (order == Order::scattered ? 2 : 1), seed), matrix{buffer.data, columns, 1} {
    if (order == Order::columns) matrix = {buffer.data, 1, rows};
    if (order == Order::scattered) matrix = {buffer.data + (rows - 1) * 2 * columns, -2 * columns, 2};
  }

  GuardedBuffer<T> buffer;
  Matrix<const T> matrix;
};

template <class T>
void check_product(int64_t rows, int64_t columns, int64_t depth, Order left_order, Order right_order, int terms) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns << " x " << depth << ", orders " << int(left_order)
                                  << int(right_order) << ", terms " << terms << ", " << sizeof(T) << " bytes");
  const Operand<T> left(rows, depth, left_order, 1);
  const Operand<T> right(depth, columns, right_order, 2);
  const GuardedBuffer<T> row_bias(rows, 3);
  const GuardedBuffer<T> column_bias(columns, 4);
  const Epilogue<T> epilogue{terms & 1 ? row_bias.data : nullptr, terms & 2 ? column_bias.data : nullptr,
                             (terms & 4) != 0};
  const int64_t stride = columns + terms % 2;
  const int64_t size = (rows - 1) * stride + columns;

  const GuardedBuffer<T> expected(size, 5);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      T sum = (terms & 1 ? row_bias.data[i] : 0) + (terms & 2 ? column_bias.data[j] : 0);
      const T* a = left.matrix.data + i * left.matrix.row_stride;
      const T* b = right.matrix.data + j * right.matrix.column_stride;
      for (int64_t k = 0; k < depth; ++k) sum += a[k * left.matrix.column_stride] * b[k * right.matrix.row_stride];
      expected.data[i * stride + j] = sum + (terms & 4 ? expected.data[i * stride + j] : 0);
    }
  }
  on_each_isa_and_thread_count([&](int threads) {
    const GuardedBuffer<T> result(size, 5);
    multiply_matrices<T>({{}, threads}, {rows, columns, depth, result.data, stride, epilogue}, left.matrix,
                         right.matrix);
    EXPECT_EQ(result.mismatch(expected.data), -1);
  });
}

void check_all_orders(int64_t rows, int64_t columns, int64_t depth) {
  int terms = static_cast<int>(rows + columns);
  for (const Order left : {Order::rows, Order::columns, Order::scattered}) {
    for (const Order right : {Order::rows, Order::columns, Order::scattered}) {
      check_product<float>(rows, columns, depth, left, right, ++terms % 8);
      if (left == right) check_product<double>(rows, columns, depth, left, right, terms % 8);
    }
  }
}

TEST(MatrixProduct, EveryEdgeOfATile) {
  for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7}) {
    for (const int64_t columns : {1, 3, 4, 8, 13, 16, 33, 64, 115}) check_all_orders(rows, columns, 19);
  }
}

TEST(MatrixProduct, NoDepthGivesTheEpilogue) { check_all_orders(5, 7, 0); }

TEST(MatrixProduct, ThinShapes) {
  check_all_orders(1, 1, 9001);
  check_all_orders(1, 531, 290);
  check_all_orders(531, 1, 290);
  check_all_orders(3, 203, 277);
  check_all_orders(203, 2, 277);
  check_all_orders(11, 203, 177);
  check_all_orders(131, 97, 1);
}

TEST(MatrixProduct, SeveralBlocksAlongEachAxis) {
  check_all_orders(29, 43, 1101);
  check_product<float>(14, 1201, 250, Order::rows, Order::columns, 7);
  check_product<float>(1103, 531, 12, Order::columns, Order::rows, 3);
  check_product<double>(27, 531, 401, Order::columns, Order::rows, 6);
}

}  // namespace
}  // namespace sampan::cpu
