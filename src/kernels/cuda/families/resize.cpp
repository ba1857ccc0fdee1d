#include "kernels/cuda/device/resize.cuh"

#include <vector>

#include "kernels/cpu/sampling/bands.h"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/lines.h"

namespace sampan::cuda {
namespace {

// The first sources, then the counts, then the weights.
Tensor upload(const cpu::Bands& bands, Device device) {
  std::vector<device::Bits> words(bands.first.begin(), bands.first.end());
  words.insert(words.end(), bands.count.begin(), bands.count.end());
  for (const double weight : bands.weights) words.push_back(std::bit_cast<device::Bits>(weight));
  Tensor table = Tensor::empty({std::ssize(words)}, DType::int64, device);
  for (int64_t done = 0; done < table.numel(); done += device::kUploadWords) {
    device::UploadCall call{table.data<device::Bits>() + done,
                            std::min<int64_t>(device::kUploadWords, table.numel() - done)};
    std::copy_n(words.begin() + done, call.count, call.words);
    launch(device, {"resize.cuh", "upload"}, blocks_for(call.count), call);
  }
  return table;
}

void blend(const Tensor& x, int64_t axis, const cpu::Bands& bands, const Tensor& out) {
  const Tensor table = upload(bands, out.device());
  const auto* const first = table.data<device::Size>();
  const int64_t results = bands.results();
  launch(out.device(), {"resize.cuh", instance("blend", {x.dtype()})}, blocks_for(out.numel()),
         device::BlendCall{out.numel(), bands.sources, divisor(results), divisor(around(x, axis).inner), bands.taps,
                           first, first + results, table.data<double>() + 2 * results, x.bytes(), array(out)});
}

// The gradient takes the transposed bands.
bool resize(const KernelCall& call, const Tensor& x, const Shape& size, const TensorList& scale,
            const std::string& mode, const std::string& alignment, bool channels_last) {
  const Tensor& out = call.outputs[0];
  if (x.shape() == out.shape() || x.numel() == 0) {
    copy(x.numel() == 0 ? Tensor::number(0) : x, out);
    return true;
  }
  if (!is_floating(x.dtype())) return false;
  const bool is_gradient = call.name == "interpolate_grad";
  const std::vector<cpu::Bands> by_axis =
      cpu::resizing_bands(is_gradient ? out : x, is_gradient ? x : out, scale, mode, alignment, channels_last);
  Tensor rest = x;
  for (int64_t i = std::ssize(by_axis) - 1; i >= 0; --i) {
    const int64_t axis = i + (channels_last ? 1 : 2);
    Shape shape = rest.shape();
    shape[axis] = out.dim(axis);
    const Tensor next = i == 0 ? out : Tensor::empty(shape, compute_dtype(x.dtype()), call.device);
    blend(rest, axis, is_gradient ? by_axis[i].transposed() : by_axis[i], next);
    rest = next;
  }
  return true;
}

}  // namespace

void add_resize_kernels() {
  for (const char* const name : {"interpolate", "interpolate_grad"}) add_kernel(name, typed<resize>);
}

}  // namespace sampan::cuda
