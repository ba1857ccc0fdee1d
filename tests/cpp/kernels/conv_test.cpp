#include <vector>

#include "kernels/conv_axis.h"
#include "kernels/cpu/conv/problem.h"
#include "kernels/each_isa.h"
#include "kernels/guarded_buffer.h"

namespace sampan::cpu {
namespace {

template <class T>
Images<T> images(T* data, int64_t channels, int64_t height, int64_t width, bool channels_last) {
  if (channels_last) return {data, channels * height * width, 1, width * channels, channels};
  return {data, channels * height * width, height * width, width, 1};
}

// Holds all three products to one loop over every multiplication.
template <class T>
void check_conv(const ConvProblem& p, bool channels_last) {
  SCOPED_TRACE(testing::Message() << p.batch << " x " << p.groups << " groups, " << p.inputs << " -> " << p.outputs
                                  << " on " << p.rows.input << " x " << p.columns.input
                                  << (channels_last ? ", channels last, " : ", ") << sizeof(T) << " bytes");
  const auto as_x = [&](auto* data) {
    return images(data, p.groups * p.inputs, p.rows.input, p.columns.input, channels_last);
  };
  const auto as_y = [&](auto* data) {
    return images(data, p.groups * p.outputs, p.rows.output, p.columns.output, channels_last);
  };
  const int64_t x_size = p.batch * p.groups * p.inputs * p.rows.input * p.columns.input;
  const int64_t y_size = p.batch * p.groups * p.outputs * p.pixels();
  const int64_t w_size = p.groups * p.outputs * p.depth();
  const GuardedBuffer<T> x(x_size, 1), w(w_size, 2), bias(p.groups * p.outputs, 3), dy(y_size, 4);
  const Images<const T> input = as_x(static_cast<const T*>(x.data));
  const Images<const T> output_grad = as_y(static_cast<const T*>(dy.data));

  std::vector<T> y(y_size), dx(x_size), dw(w_size);
  T* const dx_data = dx.data();
  T* const dw_data = dw.data();
  const int64_t taps = p.taps();
  for (int64_t n = 0; n < p.batch; ++n) {
    for (int64_t o = 0; o < p.groups * p.outputs; ++o) {
      for (int64_t pixel = 0; pixel < p.pixels(); ++pixel) {
        const int64_t i = pixel / p.columns.output;
        const int64_t j = pixel % p.columns.output;
        const int64_t y_at = output_grad.at(n, o, i, j).data - dy.data;
        T sum = bias.data[o];
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t row = i * p.rows.stride + tap / p.columns.taps * p.rows.dilation - p.rows.padding;
          const int64_t column = j * p.columns.stride + tap % p.columns.taps * p.columns.dilation - p.columns.padding;
          if (row < 0 || row >= p.rows.input || column < 0 || column >= p.columns.input) continue;
          int64_t x_at = input.at(n, o / p.outputs * p.inputs, row, column).data - x.data;
          for (int64_t c = 0; c < p.inputs; ++c, x_at += input.channel_stride) {
            const int64_t w_at = (o * p.inputs + c) * taps + tap;
            sum += x.data[x_at] * w.data[w_at];
            dx_data[x_at] += dy.data[y_at] * w.data[w_at];
            dw_data[w_at] += dy.data[y_at] * x.data[x_at];
          }
        }
        y[y_at] = sum;
      }
    }
  }

  const Filters<T> filters{w.data, p.outputs * p.depth(), p.depth(), taps, p.columns.taps, 1};
  on_each_isa_and_thread_count([&](int threads) {
    const Context context{{}, threads};
    const GuardedBuffer<T> output(y_size, 5), input_grad(x_size, 6), filter_grad(w_size, 7);
    convolve<T>(context, p, input, filters, bias.data, as_y(output.data));
    EXPECT_EQ(output.mismatch(y.data()), -1);
    convolve_backward<T>(context, p, output_grad, filters, as_x(input_grad.data));
    EXPECT_EQ(input_grad.mismatch(dx_data), -1);
    correlate<T>(context, p, input, output_grad, filter_grad.data);
    EXPECT_EQ(filter_grad.mismatch(dw_data), -1);
  });
}

void check_layouts(const ConvProblem& problem) {
  check_conv<float>(problem, false);
  check_conv<float>(problem, true);
  check_conv<double>(problem, problem.batch % 2 == 0);
}

TEST(Conv, FewChannels) {
  check_layouts({5, 1, 1, 6, axis(28, 3, 1, 1, 1), axis(27, 3, 1, 1, 1)});
  check_layouts({3, 1, 6, 16, axis(14, 5), axis(14, 5)});
  check_layouts({1, 1, 3, 20, axis(45, 7, 2, 3, 3), axis(41, 7, 2, 3, 3)});
}

TEST(Conv, ManyChannelsOnSmallImages) {
  check_layouts({7, 1, 19, 32, axis(4, 3, 1, 1, 1), axis(3, 3, 1, 1, 1)});
  check_layouts({1, 1, 67, 141, axis(5, 3, 1, 1, 0), axis(5, 3, 2, 0, 1)});
  check_layouts({4, 1, 210, 70, axis(5, 1, 2), axis(7, 1, 2)});
  check_layouts({2, 1, 16, 5, axis(6, 3, 2, 1, 1), axis(37, 3, 2, 1, 1)});
}

TEST(Conv, ImagesCutIntoBands) {
  check_layouts({2, 1, 2, 3, axis(83, 3, 1, 2, 40), axis(61, 2, 1, 0, 1)});
  check_layouts({1, 1, 3, 16, axis(2500, 4, 1, 3, 3, 2), axis(1, 1)});
  check_layouts({1, 1, 40, 33, axis(31, 1), axis(29, 1)});
}

TEST(Conv, GroupsAndDepthwise) {
  check_layouts({2, 3, 5, 17, axis(9, 3, 1, 1, 1), axis(8, 2)});
  check_layouts({2, 5, 1, 2, axis(9, 3, 1, 1, 1), axis(18, 3)});
  check_layouts({3, 19, 1, 1, axis(41, 3, 1, 1, 1), axis(37, 3, 1, 1, 1)});
  check_layouts({2, 35, 1, 1, axis(14, 5, 2, 2, 2), axis(7, 5, 2, 2, 2)});
  check_layouts({1, 9, 1, 1, axis(9, 3, 2, 1, 1), axis(39, 3, 2, 1, 1)});
}

TEST(Conv, StridesAndDilationsThatSkipInputs) {
  for (const int64_t stride : {1, 2, 3, 4, 9}) {
    for (const int64_t dilation : {1, 2, 3, 6}) {
      SCOPED_TRACE(testing::Message() << "stride " << stride << ", dilation " << dilation);
      check_layouts({1, 1, 2, 3, axis(23, 4, stride, 3, 1, dilation), axis(37, 3, dilation, 0, 5, stride)});
      check_layouts({1, 1, 3, 2, axis(23, 4, stride, 3, 1, dilation), axis(37, 3, stride, 0, 5, dilation)});
    }
  }
  check_layouts({2, 1, 2, 3, axis(3, 2, 1 << 30, 1 << 30, 1 << 30), axis(3, 3, 1, 1 << 30, 1 << 30, 1 << 30)});
}

}  // namespace
}  // namespace sampan::cpu
