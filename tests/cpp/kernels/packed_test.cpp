#include "kernels/cpu/packed/packed.h"

#include <algorithm>
#include <vector>

#include "kernels/conv_axis.h"
#include "kernels/each_isa.h"
#include "kernels/guarded_buffer.h"

namespace sampan::cpu {
namespace {

Tensor tensor_over(float* data, int64_t pixels, int64_t channels) {
  return Tensor::from_storage({{pixels, channels}, DType::float32},
                              std::make_shared<Storage>(data, 0, Device{}, nullptr), {{channels, 1}});
}

// Calls visit(input pixel, row of taps, column of taps, output pixel) for each tap that is not on padding.
template <class Visit>
void for_each_tap(const ConvProblem& p, const Visit& visit) {
  for (int64_t pixel = 0; pixel < p.batch * p.pixels(); ++pixel) {
    for (int64_t i = 0; i < p.rows.taps; ++i) {
      for (int64_t j = 0; j < p.columns.taps; ++j) {
        const int64_t y = pixel % p.pixels() / p.columns.output * p.rows.stride + i * p.rows.dilation - p.rows.padding;
        const int64_t x = pixel % p.columns.output * p.columns.stride + j * p.columns.dilation - p.columns.padding;
        if (y < 0 || y >= p.rows.input || x < 0 || x >= p.columns.input) continue;
        visit((pixel / p.pixels() * p.rows.input + y) * p.columns.input + x, i, j, pixel);
      }
    }
  }
}

// Packs [depth, outputs] weights, and holds run(context, packed, output) to relu(sums + bias + addend).
template <class Run>
void check_product(PackedForm form, const float* weights, int64_t depth, int64_t outputs, std::vector<float> sums,
                   int64_t channels, const Run& run, int64_t groups = 1) {
  const int64_t size = std::ssize(sums);
  const GuardedBuffer<float> bias(channels, 3), addend(size, 4);
  for (int64_t i = 0; i < size; ++i) sums[i] = std::max(sums[i] + bias.data[i % channels] + addend.data[i], 0.0F);
  FusedProgram epilogue{2, 0, {{find_fusable_kernel("add"), {0, 1}}, {find_fusable_kernel("relu"), {2}, {}, 0}}};
  epilogue.assign_buffers();
  on_each_isa_and_thread_count([&](int threads) {
    const Context context{{}, threads};
    const GuardedBuffer<float> packed(packed_size(form, depth, outputs, groups), 5), out(size, 6);
    pack_weights(context, form, {weights, outputs, 1}, depth, outputs, packed.data, groups);
    const Tensor inputs[] = {tensor_over(out.data, size / channels, channels),
                             tensor_over(addend.data, size / channels, channels)};
    run(context, packed.data, PackedOutput{inputs[0], bias.data, epilogue, inputs});
    EXPECT_EQ(out.mismatch(sums.data()), -1);
  });
}

void check_conv(const ConvProblem& p, bool from_planes = false) {
  SCOPED_TRACE(testing::Message() << p.groups << " groups, " << p.inputs << " -> " << p.outputs << " on " << p.batch
                                  << " x " << p.rows.input << " x " << p.columns.input);
  const int64_t plane = p.rows.input * p.columns.input;
  const int64_t inputs = p.groups * p.inputs;
  const int64_t outputs = p.groups * p.outputs;
  const GuardedBuffer<float> x(p.batch * plane * inputs, 1), w(p.depth() * outputs, 2);
  std::vector<float> sums(p.batch * p.pixels() * outputs);
  for_each_tap(p, [&](int64_t from, int64_t i, int64_t j, int64_t to) {
    float* const sum = &sums[to * outputs];
    for (int64_t c = 0; c < inputs; ++c) {
      const float value = x.data[from_planes ? (from / plane * inputs + c) * plane + from % plane : from * inputs + c];
      const float* const row = w.data + ((i * p.columns.taps + j) * p.inputs + c % p.inputs) * outputs;
      for (int64_t o = c / p.inputs * p.outputs, end = o + p.outputs; o < end; ++o) sum[o] += value * row[o];
    }
  });
  const PackedForm form = p.groups > 1 && p.outputs == 1 ? PackedForm::depthwise : PackedForm::panels;
  check_product(
      form, w.data, p.depth(), outputs, sums, outputs,
      [&](const Context& context, const float* packed, const PackedOutput& output) {
        if (from_planes) return convolve_planes(context, p, x.data, packed, output);
        convolve_packed(context, form, p, x.data, packed, output);
      },
      p.groups);
}

TEST(Packed, MultipliesAnyNumberOfRowsAndColumns) {
  for (int64_t rows = 1; rows <= 20; ++rows) {
    for (const int64_t columns : {1, 16, 29, 47, 64, 70}) check_conv({1, 1, 3, columns, axis(rows, 1), axis(1, 1)});
  }
  check_conv({1, 1, 1100, 70, axis(130, 1), axis(1, 1)});
  check_conv({1, 1, 100, 700, axis(13, 1), axis(1, 1)});
}

TEST(Packed, ReadsPatchesInPlaceOrFromPaddedBands) {
  for (const bool from_planes : {false, true}) {
    check_conv({2, 1, 3, 17, axis(70, 3, 2, 1, 1), axis(131, 3, 2, 1, 1)}, from_planes);
    check_conv({40, 1, 5, 33, axis(5, 2, 3, 0, 4), axis(7, 3, 1, 5, 0, 2)}, from_planes);
    check_conv({3, 1, 6, 20, axis(40, 3, 1, 0, 0, 3), axis(30, 1, 2)}, from_planes);
    check_conv({2, 1, 4, 5, axis(9, 1, 1, -2, 1), axis(8, 2, 1, 3, -2)}, from_planes);
    check_conv({1, 1, 70, 9, axis(300, 3, 1, 1, 1), axis(1, 3, 1, 1, 1)}, from_planes);
  }
}

TEST(Packed, MultipliesEachGroupInTurn) {
  check_conv({2, 3, 4, 5, axis(30, 3, 1, 1, 1), axis(21, 3, 2, 1, 1)});
  check_conv({1, 2, 1, 70, axis(9, 2), axis(8, 2)});
  check_conv({3, 5, 20, 16, axis(7, 1), axis(7, 1)});
}

TEST(Packed, FiltersEachChannel) {
  for (const int64_t taps : {2, 3, 5, 7}) {
    for (const int64_t stride : {1, 2})
      check_conv({2, 19, 1, 1, axis(11, taps, stride, 2, 1), axis(45, taps, stride, 1, 3)});
  }
  check_conv({1, 300, 1, 1, axis(5, 3, 1, 2, 2, 2), axis(40, 3, 1, 9, 0, 2)});
}

TEST(Packed, FiltersAndMultipliesAPatchAtATime) {
  const ConvProblem p{2, 260, 1, 1, axis(9, 3, 1, 1, 1), axis(21, 3, 1, 1, 1)};
  const int64_t outputs = 21;
  const GuardedBuffer<float> x(p.batch * p.pixels() * p.groups, 1), filters(9 * p.groups, 7), w(p.groups * outputs, 2);
  std::vector<float> filtered(p.batch * p.pixels() * p.groups), sums(p.batch * p.pixels() * outputs);
  for_each_tap(p, [&](int64_t from, int64_t i, int64_t j, int64_t to) {
    for (int64_t c = 0; c < p.groups; ++c) {
      filtered[to * p.groups + c] += x.data[from * p.groups + c] * filters.data[(i * 3 + j) * p.groups + c];
    }
  });
  for (int64_t i = 0; i < std::ssize(filtered); ++i) {
    for (int64_t o = 0; o < outputs; ++o) {
      sums[i / p.groups * outputs + o] += std::max(filtered[i], 0.0F) * w.data[i % p.groups * outputs + o];
    }
  }
  check_product(PackedForm::panels, w.data, p.groups, outputs, sums, outputs,
                [&](const Context& context, const float* packed, const PackedOutput& output) {
                  convolve_separable(context, p, x.data, filters.data, {.activation = Activation::relu}, packed,
                                     output);
                });
}

TEST(Packed, PutsTheRectanglesOfATransposedConvolutionInPlace) {
  for (const ConvProblem& p : {ConvProblem{2, 1, 1, 5, axis(40, 2, 2), axis(90, 2, 2)},
                               ConvProblem{2, 1, 19, 30, axis(21, 4, 2, 1, 1), axis(31, 6, 3, 4, 0)},
                               ConvProblem{1, 1, 3, 4, axis(9, 2, 2, -3, 0), axis(7, 3, 1, 1, 1)}}) {
    const int64_t down = p.rows.stride;
    const int64_t across = p.columns.stride;
    const int64_t outputs = down * across * p.inputs;
    const int64_t depth = p.taps() / down / across * p.outputs;
    const GuardedBuffer<float> x(p.batch * p.pixels() * p.outputs, 1), w(depth * outputs, 2);
    std::vector<float> sums(p.batch * p.rows.input * p.columns.input * p.inputs);
    for_each_tap(p, [&](int64_t to, int64_t i, int64_t j, int64_t from) {
      const int64_t tap = (p.rows.taps - 1 - i) / down * (p.columns.taps / across) + (p.columns.taps - 1 - j) / across;
      for (int64_t c = 0; c < p.outputs; ++c) {
        const float* const row = w.data + (tap * p.outputs + c) * outputs + (i % down * across + j % across) * p.inputs;
        for (int64_t o = 0; o < p.inputs; ++o) sums[to * p.inputs + o] += x.data[from * p.outputs + c] * row[o];
      }
    });
    check_product(PackedForm::panels, w.data, depth, outputs, sums, p.inputs,
                  [&](const Context& context, const float* packed, const PackedOutput& output) {
                    convolve_transposed(context, p, x.data, packed, output);
                  });
  }
}

}  // namespace
}  // namespace sampan::cpu
