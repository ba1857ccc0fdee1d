// All the passes of a loop whose body is one plan. A pass makes no tensor and allocates nothing: the plan writes its
// results into a ring of buffers, and its inputs are pointed at those of the pass before.

#include <algorithm>

#include "runtime/plan.h"

namespace sampan::runtime {
namespace {

constexpr size_t kNone = SIZE_MAX;

size_t position_of(const std::vector<ir::Value>& values, ir::Value value) {
  const auto found = std::find(values.begin(), values.end(), value);
  return found == values.end() ? kNone : static_cast<size_t>(found - values.begin());
}

// Where the elements of a loop value are.
struct Place {
  const std::shared_ptr<Storage>* owner;
  std::byte* data;
};

Place place_of(const Tensor& tensor) { return {&tensor.storage(), tensor.bytes()}; }

}  // namespace

class Plan::Loop {
 public:
  Loop(Plan& plan, const ir::Region& body, Frame& frame) : plan_(plan), body_(body), frame_(frame) {
    for (const ir::Value result : body.results) yields_.push_back(describe(result));
    for (const ir::Value argument : body.arguments) {
      const size_t input = position_of(plan.segment_.inputs, argument);
      readers_.push_back(input == kNone ? nullptr : plan.inputs_[input].storage().get());
    }
  }

  // Whether each pass leaves its values laid out as it found them.
  bool is_steady() const {
    const Tensor& condition = *yields_.front().model;
    if (condition.numel() != 1 || condition.dtype() != DType::boolean || condition.device() != Device{}) return false;
    for (size_t i = 0; i < body_.arguments.size(); ++i) {
      const Tensor& first = frame_[body_.arguments[i]];
      if (first.is_list() || !is_laid_out_alike(first, *yields_[i + 1].model)) return false;
    }
    return true;
  }

  TensorList run(const Context& context, FunctionRef<void()> after_pass) {
    const size_t count = body_.arguments.size();
    const size_t width = plan_.escaping_.size();
    const size_t turns = 2 + longest_handover();
    std::vector<std::shared_ptr<Storage>> ring(turns * width);
    // As the yields: the condition comes first.
    SmallVector<Place, 16> places(2 * (count + 1));
    Place* now = places.data();
    Place* next = now + count + 1;
    for (size_t i = 0; i < count; ++i) now[i + 1] = place_of(frame_[body_.arguments[i]]);

    for (size_t turn = 0;; turn = turn + 1 == turns ? 0 : turn + 1) {
      std::shared_ptr<Storage>* const buffers = ring.data() + turn * width;
      for (size_t i = 0; i < width; ++i) {
        Storage& planned = *plan_.escaping_[i];
        if (!buffers[i]) buffers[i] = std::make_shared<Storage>(planned.bytes(), planned.device());
        planned.rebind(buffers[i]->data());
      }
      plan_.run_steps(context);
      for (size_t i = 0; i <= count; ++i) next[i] = yields_[i].place(now + 1, buffers);
      std::swap(now, next);
      if (*now[0].data == std::byte{0}) break;
      for (size_t i = 0; i < count; ++i) {
        if (readers_[i] != nullptr) readers_[i]->rebind(now[i + 1].data);
      }
      after_pass();
    }

    TensorList results;
    for (size_t i = 1; i <= count; ++i) results.push_back(tensor_at(*yields_[i].model, *now[i].owner, now[i].data));
    return results;
  }

 private:
  // Where a pass leaves one of the values that it yields.
  struct Yield {
    Place place(const Place* arguments, const std::shared_ptr<Storage>* buffers) const {
      if (is_argument) return arguments[argument];
      if (buffer != kNone) return {buffers + buffer, model->bytes()};
      return {argument != kNone ? arguments[argument].owner : owner, model->bytes()};
    }

    const Tensor* model;      // laid out as the value is, and unless `is_argument`, at its address
    size_t argument = kNone;  // the loop value that it is, or is a view of
    bool is_argument = false;
    size_t buffer = kNone;                            // among those of a turn
    const std::shared_ptr<Storage>* owner = nullptr;  // of memory from outside the loop
  };

  Yield describe(ir::Value value) const {
    const size_t position = position_of(plan_.segment_.outputs, value);
    if (position == kNone) {
      const size_t argument = position_of(body_.arguments, value);
      return {&frame_[value], argument, argument != kNone, kNone, &frame_[value].storage()};
    }
    const Output& output = plan_.outputs_[position];
    if (output.source == Output::Source::fresh) return {.model = &output.tensor, .buffer = output.number};
    if (output.source == Output::Source::constant) return {.model = &output.tensor, .owner = &output.constant};
    const ir::Value input = plan_.segment_.inputs[output.number];
    return {&output.tensor, position_of(body_.arguments, input), false, kNone, &frame_[input].storage()};
  }

  // For how many passes a result can go from one loop value to another, as in `before, now = now, before + now`.
  size_t longest_handover() const {
    size_t longest = 0;
    for (const Yield& last : yields_) {
      const Yield* yield = &last;
      size_t passes = 0;
      for (; yield->argument != kNone && passes < yields_.size(); ++passes) yield = &yields_[yield->argument + 1];
      if (yield->buffer != kNone) longest = std::max(longest, passes);
    }
    return longest;
  }

  Plan& plan_;
  const ir::Region& body_;
  Frame& frame_;
  SmallVector<Yield, 8> yields_;
  SmallVector<Storage*, 8> readers_;  // by loop value: that of the plan's input, if it is one
};

std::optional<TensorList> Plan::run_as_loop(const ir::Region& body, Frame& frame, std::byte* arena,
                                            const Context& context, FunctionRef<void()> after_pass) {
  Loop loop(*this, body, frame);
  if (!loop.is_steady()) return std::nullopt;
  bind_memory(frame, arena);
  return loop.run(context, after_pass);
}

}  // namespace sampan::runtime
