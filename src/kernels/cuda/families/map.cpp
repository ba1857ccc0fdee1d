#include "kernels/cuda/families/map.h"

#include <algorithm>
#include <cstring>

#include "kernels/cuda/families/copy.h"
#include "sampan/core/placement.h"

namespace sampan::cuda {
namespace {

struct Axis {
  int64_t size;
  IntList strides;  // by operand
};
using Axes = SmallVector<Axis, device::kMaxAxes>;

// The innermost first, and never none.
Axes merged_axes(std::span<const Tensor> operands) {
  const Tensor& lead = operands.back();
  IntList order;
  for (int64_t axis = -1; axis >= -lead.rank(); --axis) {
    if (lead.size(axis) != 1) order.push_back(axis);
  }
  if (!lead.is_contiguous()) {
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return std::abs(lead.stride(a)) < std::abs(lead.stride(b)); });
  }
  Axes axes;
  for (const int64_t axis : order) {
    Axis next{lead.size(axis), {}};
    bool continues = !axes.empty();
    for (const Tensor& operand : operands) {
      const int64_t stride = -axis > operand.rank() || operand.size(axis) == 1 ? 0 : operand.stride(axis);
      continues = continues && stride == axes.back().strides[next.strides.size()] * axes.back().size;
      next.strides.push_back(stride);
    }
    if (continues) {
      axes.back().size *= next.size;
    } else {
      axes.push_back(std::move(next));
    }
  }
  if (axes.empty()) axes.push_back({1, IntList(operands.size(), 0)});
  return axes;
}

// A warp would fetch a whole sector for each element, where `copy` transposes in tiles.
bool is_transposed(const Tensor& input, const Tensor& output) {
  return input.has_data() && input.numel() >= 65536 && input.size(-1) >= 16 && std::abs(input.stride(-1)) >= 16 &&
         output.is_contiguous();
}

KernelText map_text(const std::string& statements, std::span<const Tensor> operands, size_t inputs, int width) {
  std::string before;
  std::string take;
  std::string give;
  std::string after;
  for (size_t i = 0; i < operands.size(); ++i) {
    const std::string_view type = type_name(operands[i].dtype());
    if (!operands[i].has_data()) {
      take += format_text("    const Size x{} = offsets[{}] + (j < count ? j : 0) * call.operands[{}].strides[0];\n", i,
                          i, i);
    } else if (i < inputs) {
      before += format_text("  const auto pack{} = read<{}, {}>(call.operands[{}], offsets[{}], count);\n", i, type,
                            width, i, i);
      take += format_text("    const auto x{} = pack{}[j];\n", i, i);
    } else {
      before += format_text("  Pack<{}, {}> pack{};\n", type, width, i);
      give += format_text("    pack{}[j] = convert<{}>(y{});\n", i, type, i - inputs);
      after += format_text("  write(call.operands[{}], offsets[{}], count, pack{});\n", i, i, i);
    }
  }
  const std::string each = std::to_string(width);
  return {"map.cuh", format_text("WalkCall<{}>", operands.size()),
          "for_each_place<" + each + ">(call, [&](const Size* offsets, int count) {\n" + before + "  unrolled<" + each +
              ">([&](int j) {\n" + take + "    " + statements + "\n" + give + "  });\n" + after + "});"};
}

}  // namespace

void for_each_walk(std::span<const Tensor> operands, int pack_width, FunctionRef<void(WalkCall&)> run) {
  if (operands.back().numel() == 0) return;
  Axes axes = merged_axes(operands);
  // The host loops over the axes that the kernel has no room for, which should be the shortest.
  if (axes.size() > device::kMaxAxes) {
    std::stable_sort(axes.begin() + 1, axes.end(), [](const Axis& a, const Axis& b) { return a.size > b.size; });
  }
  WalkCall call;  // NOLINT(cppcoreguidelines-pro-type-member-init): most of it is not used
  call.alarm = {};
  call.walk = {1, axes[0].size, std::min(static_cast<int>(axes.size()), device::kMaxAxes), {}};
  int64_t calls = 1;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const int64_t size = axis == 0 ? divide_up(axes[0].size, pack_width) : axes[axis].size;
    if (axis < call.walk.rank) {
      call.walk.sizes[axis] = divisor(size);
      call.walk.packs *= size;
    } else {
      calls *= size;
    }
  }
  for (int64_t done = 0; done < calls; ++done) {
    for (size_t i = 0; i < operands.size(); ++i) {
      device::Operand& operand = call.operands[i] = {};
      if (operands[i].has_data() && is_gpu(operands[i].device())) {
        operand.data = operands[i].bytes();
      } else if (operands[i].has_data()) {
        std::memcpy(operand.number, operands[i].bytes(), item_size(operands[i].dtype()));
      }
      for (int axis = 0; axis < call.walk.rank; ++axis) operand.strides[axis] = axes[axis].strides[i];
      for (int64_t axis = call.walk.rank, rest = done; axis < std::ssize(axes); rest /= axes[axis++].size) {
        operand.offset += rest % axes[axis].size * axes[axis].strides[i];
      }
    }
    run(call);
  }
}

Tensor positions(const Shape& shape, const IntList& strides) {
  Tensor tensor = Tensor::placeholder({shape, DType::int64});
  tensor.impl().layout = {strides.empty() ? contiguous_strides(shape) : strides};
  return tensor;
}

void map(const std::string& name, FunctionRef<std::string()> statements, std::span<const Tensor> inputs,
         std::span<const Tensor> outputs, device::Alarm alarm) {
  SmallVector<Tensor, 8> operands;
  for (const Tensor& input : inputs) {
    const bool reorders = inputs.size() > 1 && is_transposed(input, outputs[0]);
    operands.push_back(reorders ? contiguous_as(input, input.dtype()) : input);
  }
  operands.append(outputs.begin(), outputs.end());
  const std::span<const Tensor> all(operands.data(), operands.size());
  std::string key = name;
  int width = pack_width(outputs[0].dtype());  // single numbers do not narrow it
  for (const Tensor& operand : all) {
    key.append(" ").append(operand.has_data() ? to_string(operand.dtype()) : "positions");
    if (operand.has_data() && operand.rank() > 0) width = std::min(width, pack_width(operand.dtype()));
  }
  key.append(" by ").append(std::to_string(width));
  for_each_walk(all, width, [&](WalkCall& call) {
    call.alarm = alarm;
    launch(
        outputs[0].device(), key, [&] { return map_text(statements(), all, inputs.size(), width); },
        blocks_for(call.walk.packs), &call);
  });
}

}  // namespace sampan::cuda
