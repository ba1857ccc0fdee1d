// cuDNN's ready-made pooling: channels first, and whole windows with equal padding on both sides. For channels last it
// would compile a kernel for each shape, and it does not say which of equal maxima gets the gradient.

#include "kernels/cuda/libraries/cudnn_graph.h"
#include "kernels/cuda/libraries/pooling.h"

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

}  // namespace

bool pool_with_cudnn(Pooling kind, const device::Windows& windows, const Tensor& source, const Tensor& target) {
  const device::WindowAxis& rows = windows.axes[1];
  const device::WindowAxis& columns = windows.axes[2];
  // With one channel, or one pixel, cuDNN would take the strides for those of channels last.
  const bool is_unambiguous = source.size(1) > 1 && windows.pixels > 1 && windows.pooled_pixels > 1;
  if (source.rank() > 4 || !is_unambiguous || !is_regular(rows) || !is_regular(columns) ||
      std::max(source.numel(), target.numel()) > INT32_MAX) {
    return false;
  }
  const Shape full{source.dim(0), source.dim(1), rows.in.value, columns.in.value};
  const Shape pooled{source.dim(0), source.dim(1), rows.out.value, columns.out.value};
  const bool is_grad = kind == Pooling::average_grad;
  CudnnGraph graph;
  const CudnnGraph::Node from = graph.tensor(source.alias(is_grad ? pooled : full));
  const CudnnGraph::Node to = graph.tensor(target.alias(is_grad ? full : pooled));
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
