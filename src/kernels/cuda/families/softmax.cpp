#include "kernels/cuda/device/softmax.cuh"

#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/families/map.h"
#include "kernels/cuda/families/reduction.h"

namespace sampan::cuda {
namespace {

DeviceFunction function_for(std::string_view name, DType dtype) { return {"softmax.cuh", instance(name, {dtype})}; }

template <class Call>
void launch_lines(Device device, std::string_view name, DType dtype, const Call& call) {
  launch(device, function_for(name, dtype), blocks_for(call.lines), call);
}

device::Lines lines_of(const Tensor& x, int64_t axis, Cut cut) {
  return plan_lines(x.device(), around(x, axis), pack_width(x.dtype()), cut);
}

// The last five arguments of a loss or of its gradient, for an input shaped as `x`.
class Picks {
 public:
  Picks(const KernelCall& call, const Tensor& x, const Tensor& label, const Tensor& weight)
      : call_(call),
        axis_(std::get<int64_t>(call.arguments[call.arguments.size() - 3])),
        ignore_index_(std::get<int64_t>(call.arguments[call.arguments.size() - 2])),
        reduction_(std::get<std::string>(call.arguments.back())),
        classes_(around(x, axis_).size),
        dtype_(compute_dtype(x.dtype())),
        label_(on_card(label, is_integer(label.dtype()) ? label.dtype() : DType::int64, call.device)),
        weight_(on_card(weight, dtype_, call.device)) {}

  int64_t axis() const { return axis_; }
  bool reduces() const { return reduction_ != "none"; }
  int64_t divisor() const { return reduction_ == "mean_of_all" ? label_.numel() : 1; }
  device::Labels labels() const {
    return {array(label_), address(weight_), address(total_weight_), classes_, ignore_index_};
  }

  // A gradient passes no alarm: its loss has checked the labels.
  void weigh(device::Alarm alarm = {}) {
    const bool is_mean = reduction_ == "mean";
    if (!is_mean && alarm.fault == nullptr) return;
    const device::Lines lines = plan_lines(call_.device, {1, label_.numel(), 1}, kLabelsAtOnce, Cut::into_parts);
    const Tensor totals = Tensor::empty({lines.count}, dtype_, call_.device);
    launch_lines(call_.device, "weigh_labels", dtype_, device::WeighCall{lines, labels(), array(totals), alarm});
    if (!is_mean) return;
    total_weight_ = lines.count == 1 ? totals : Tensor::empty(Shape{}, dtype_, call_.device);
    if (lines.count > 1) sum_lines(totals, {1, lines.count, 1}, total_weight_);
  }

  // `write` launches `function`, which gives each line's weighted loss.
  void reduce(ErrorKind bad_label, const DeviceFunction& function, FunctionRef<void(const Tensor&)> write) {
    const DeviceFunction needed[] = {function, function_for("weigh_labels", dtype_), summing_function(dtype_)};
    prepare(call_.device, std::span(needed).first(reduces() ? 3 : 2));
    const std::string message =
        "label {0} (at position {1}) is out of range: there are {2} classes, and ignore_index is ";
    weigh(make_alarm(call_.device, call_.name, bad_label, message + std::to_string(ignore_index_) + "."));
    const Tensor losses = reduces() ? Tensor::empty({label_.numel()}, dtype_, call_.device) : call_.outputs[0];
    write(losses);
    if (reduces()) sum_lines(losses, {1, losses.numel(), 1}, call_.outputs[0], divisor());
    await_alarms(call_.device);
  }

 private:
  static constexpr int kLabelsAtOnce = 4;

  const KernelCall& call_;
  int64_t axis_;
  int64_t ignore_index_;
  const std::string& reduction_;
  int64_t classes_;
  DType dtype_;
  Tensor label_;
  Tensor weight_;
  Tensor total_weight_;
};

bool softmax(const KernelCall& call, const Tensor& x, int64_t axis) {
  launch_lines(call.device, "softmax", x.dtype(),
               device::SoftmaxCall{lines_of(x, axis, Cut::whole_lines), x.bytes(), call.outputs[0].bytes(),
                                   call.name == "log_softmax"});
  return true;
}

bool softmax_grad(const KernelCall& call, const Tensor& y, const Tensor& y_grad, int64_t axis) {
  const Tensor& out = call.outputs[0];
  if (!are_on_card_as(out.dtype(), {y, y_grad})) return false;
  launch_lines(call.device, "softmax_grad", out.dtype(),
               device::SoftmaxGradCall{lines_of(out, axis, Cut::whole_lines), y.bytes(), y_grad.bytes(), out.bytes(),
                                       call.name == "log_softmax_grad"});
  return true;
}

bool nll_loss(const KernelCall& call, const Tensor& x, const Tensor& label, const Tensor& weight) {
  if (!are_on_card_as(x.dtype(), {x})) return false;
  Picks picks(call, x, label, weight);
  const DeviceFunction function = function_for("pick_losses", compute_dtype(x.dtype()));
  picks.reduce(ErrorKind::invalid_argument, function, [&](const Tensor& losses) {
    device::Lines lines = lines_of(x, picks.axis(), Cut::whole_lines);
    lines.team_bits = 0;
    launch(call.device, function, blocks_for(lines), device::PickCall{lines, array(x), picks.labels(), array(losses)});
  });
  return true;
}

bool cross_entropy(const KernelCall& call, const Tensor& x, const Tensor& label, const Tensor& weight) {
  if (!are_on_card_as(x.dtype(), {x})) return false;
  Picks picks(call, x, label, weight);
  const DeviceFunction function = function_for("softmax", x.dtype());
  picks.reduce(ErrorKind::out_of_range, function, [&](const Tensor& losses) {
    const device::Lines lines = lines_of(x, picks.axis(), Cut::whole_lines);
    launch(call.device, function, blocks_for(lines),
           device::SoftmaxCall{lines, x.bytes(), call.outputs[1].bytes(), false, picks.labels(), array(losses)});
  });
  return true;
}

bool cross_entropy_grad(const KernelCall& call, const Tensor& probabilities, const Tensor& loss_grad,
                        const Tensor& label, const Tensor& weight) {
  const Tensor& out = call.outputs[0];
  if (!are_on_card_as(out.dtype(), {probabilities})) return false;
  Picks picks(call, out, label, weight);
  picks.weigh();
  const Tensor upstream = on_card(loss_grad, loss_grad.dtype(), call.device);
  launch_lines(call.device, "loss_grad", out.dtype(),
               device::LossGradCall{lines_of(out, picks.axis(), Cut::into_parts), address(probabilities),
                                    array(upstream), !picks.reduces(), picks.divisor(), picks.labels(), out.bytes()});
  return true;
}

bool nll_loss_grad(const KernelCall& call, const Tensor& loss_grad, const Tensor& label, const Tensor& weight) {
  return cross_entropy_grad(call, {}, loss_grad, label, weight);
}

bool binary_cross_entropy(const KernelCall& call, const Tensor& x, const Tensor& label) {
  const Tensor& out = call.outputs[0];
  map("binary_cross_entropy", R"(using T = decltype(widen(x0));
    if (!formulas::is_probability(widen(x0))) report(call.alarm, widen(x0), x2);
    const T y0 = formulas::binary_cross_entropy_loss(widen(x0), convert<T>(x1));)",
      {x.alias(out.shape()), label.alias(out.shape()), positions(out.shape())}, {out},
      make_alarm(call.device, call.name, ErrorKind::invalid_argument,
                 "the input must hold probabilities, in [0, 1], but element {0} is {real}."));
  await_alarms(call.device);
  return true;
}

}  // namespace

void add_softmax_kernels() {
  for (const char* const name : {"softmax", "log_softmax"}) add_kernel(name, typed<softmax>);
  for (const char* const name : {"softmax_grad", "log_softmax_grad"}) add_kernel(name, typed<softmax_grad>);
  add_kernel("nll_loss", typed<nll_loss>);
  add_kernel("nll_loss_grad", typed<nll_loss_grad>);
  add_kernel("cross_entropy", typed<cross_entropy>);
  add_kernel("cross_entropy_grad", typed<cross_entropy_grad>);
  add_kernel("binary_cross_entropy", typed<binary_cross_entropy>);
}

}  // namespace sampan::cuda
