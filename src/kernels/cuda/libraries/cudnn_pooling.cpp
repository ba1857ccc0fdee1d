// cuDNN's pooling: whole windows with equal padding on both sides. It is not asked for the gradient of a maximum, since
// it does not say which of equal maxima gets that.

#include "kernels/cuda/libraries/cudnn_graph.h"
#include "kernels/cuda/libraries/pooling.h"
#include "kernels/cuda/libraries/settings.h"

namespace sampan::cuda {
namespace {

bool is_regular(const device::WindowAxis& axis) {
  const int64_t room = axis.in.value + 2 * axis.before - axis.size;
  return axis.size > 0 && axis.before == axis.after && 2 * axis.before <= axis.size && room >= 0 &&
         room / axis.stride.value + 1 == axis.out.value && std::max(axis.size, axis.stride.value) <= INT32_MAX;
}

int mode_of(Pooling kind, bool exclusive) {
  if (kind == Pooling::max) return CUDNN_RESAMPLE_MAXPOOL;
  return exclusive ? CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING : CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING;
}

// cuDNN compiles a kernel for each shape of these, and has only engines with tensor cores for their gradient.
bool takes_channels_last(Pooling kind, const Tensor& source) {
  return library_settings.tunes_each_shape && kind != Pooling::average_grad &&
         alignment_of(source, source.size(-1)) == kWidestAlignment;
}

}  // namespace

bool pool_with_cudnn(Pooling kind, const device::Windows& windows, bool channels_last, const Tensor& source,
                     const Tensor& target) {
  const device::WindowAxis& rows = windows.axes[1];
  const device::WindowAxis& columns = windows.axes[2];
  const int64_t channels = source.size(channels_last ? -1 : 1);
  // With one channel, or one pixel, cuDNN could not tell the layout from the strides.
  const bool is_unambiguous = channels > 1 && windows.pixels > 1 && windows.pooled_pixels > 1;
  if (source.rank() > 4 || !is_unambiguous || !is_regular(rows) || !is_regular(columns) ||
      std::max(source.numel(), target.numel()) > INT32_MAX || (channels_last && !takes_channels_last(kind, source))) {
    return false;
  }
  const auto images = [&](const Tensor& x, bool is_pooled) {
    const int64_t height = (is_pooled ? rows.out : rows.in).value;
    const int64_t width = (is_pooled ? columns.out : columns.in).value;
    return channels_last ? permuted(x.alias({x.dim(0), height, width, channels}), {0, 3, 1, 2})
                         : x.alias({x.dim(0), channels, height, width});
  };
  const bool is_grad = kind == Pooling::average_grad;
  CudnnGraph graph;
  const CudnnGraph::Node from = graph.tensor(images(source, is_grad));
  const CudnnGraph::Node to = graph.tensor(images(target, !is_grad));
  const CudnnGraph::Node window =
      graph.describe(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR,
                     {{CUDNN_ATTR_RESAMPLE_MODE, CUDNN_TYPE_RESAMPLE_MODE, {mode_of(kind, windows.exclusive)}},
                      CudnnGraph::precision(CUDNN_ATTR_RESAMPLE_COMP_TYPE, CudnnGraph::wide(source.dtype())),
                      {CUDNN_ATTR_RESAMPLE_NAN_PROPAGATION, CUDNN_TYPE_NAN_PROPOGATION, {CUDNN_PROPAGATE_NAN}},
                      {CUDNN_ATTR_RESAMPLE_PADDING_MODE,
                       CUDNN_TYPE_PADDING_MODE,
                       {kind == Pooling::max ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD}},
                      CudnnGraph::integers(CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, {2}),
                      CudnnGraph::integers(CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, {rows.size, columns.size}),
                      CudnnGraph::integers(CUDNN_ATTR_RESAMPLE_STRIDES, {rows.stride.value, columns.stride.value}),
                      CudnnGraph::integers(CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, {rows.before, columns.before}),
                      CudnnGraph::integers(CUDNN_ATTR_RESAMPLE_POST_PADDINGS, {rows.after, columns.after})});
  if (is_grad) {
    graph.add_operation(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR,
                        {CudnnGraph::refer(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC, from),
                         CudnnGraph::refer(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, to),
                         CudnnGraph::refer(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC, window),
                         {CUDNN_ATTR_OPERATION_RESAMPLE_BWD_ALPHA, CUDNN_TYPE_DOUBLE, {1}},
                         {CUDNN_ATTR_OPERATION_RESAMPLE_BWD_BETA, CUDNN_TYPE_DOUBLE, {0}}});
  } else {
    graph.add_operation(CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR,
                        {CudnnGraph::refer(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_XDESC, from),
                         CudnnGraph::refer(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, to),
                         CudnnGraph::refer(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_DESC, window),
                         {CUDNN_ATTR_OPERATION_RESAMPLE_FWD_ALPHA, CUDNN_TYPE_DOUBLE, {1}},
                         {CUDNN_ATTR_OPERATION_RESAMPLE_FWD_BETA, CUDNN_TYPE_DOUBLE, {0}}});
  }
  return std::move(graph).run(target.device(), {.tensor_cores = false});
}

}  // namespace sampan::cuda
