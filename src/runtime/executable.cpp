#include "sampan/runtime/executable.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <optional>

#include "ops/on_gpu.h"
#include "runtime/fixed_weights.h"
#include "runtime/gpu/gpu_segment.h"
#include "runtime/plan_cache.h"
#include "runtime/prepared_weights.h"
#include "runtime/run_node.h"
#include "runtime/unshared_results.h"
#include "sampan/core/allocator.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/registry.h"
#include "sampan/ops/tape.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {
namespace {

constexpr size_t kIdleSessions = 8;
constexpr std::chrono::milliseconds kInterruptInterval{50};

void (*interrupt_check)() = nullptr;

// What one run at a time needs, kept from run to run.
class Session {
 public:
  Session(const ir::Graph& graph, const Schedule& schedule)
      : frame_(graph.types.size()), plans_(schedule.segment_count) {}

  TensorList run(const Block& body, TensorList arguments, const Context& context) {
    context_ = context;
    TensorList results = run_block(body, std::move(arguments));
    arena_.reset();  // back to the allocator's cache, for other graphs to use meanwhile
    return results;
  }

 private:
  TensorList run_block(const Block& block, TensorList arguments) {
    bind(block.region->arguments, std::move(arguments));
    for (const Stage& stage : block.stages) {
      if (stage.node == nullptr) {
        run_segment(stage.segment);
      } else {
        bind(stage.node->results, stage.blocks.empty() ? run_node(*stage.node, frame_, context_) : run_regions(stage));
      }
      for (const ir::Value value : stage.dying) frame_[value] = {};
    }
    TensorList results = gather(block.region->results);
    for (const ir::Value value : block.kept) frame_[value] = {};
    return results;
  }

  void bind(const std::vector<ir::Value>& values, TensorList tensors) {
    for (size_t i = 0; i < values.size(); ++i) frame_[values[i]] = std::move(tensors[i]);
  }

  TensorList gather(const std::vector<ir::Value>& values) {
    TensorList tensors;
    for (const ir::Value value : values) tensors.push_back(frame_[value]);
    return tensors;
  }

  std::byte* arena() const { return arena_ ? arena_->data() : nullptr; }

  bool needs_gpu(const Segment& segment) { return gpu_in_use() && involves_gpu(segment, frame_, context_); }

  void run_segment(const Segment& segment) {
    if (needs_gpu(segment)) [[unlikely]] {
      return gpu_segments_.try_emplace(segment.number, segment).first->second.run(frame_, context_);
    }
    Plan& plan = plan_for(segment);
    plan.run(frame_, arena(), context_);
  }

  // Also makes the arena large enough for it.
  Plan& plan_for(const Segment& segment) {
    Plan& plan = plans_[segment.number].plan_for(segment, frame_);
    // Always the largest size so far, so that every shape reuses one block.
    if (plan.arena_bytes() > 0 && (!arena_ || plan.arena_bytes() > arena_bytes_)) {
      const size_t bytes = std::max(arena_bytes_, plan.arena_bytes());
      arena_.emplace(static_cast<int64_t>(bytes));
      arena_bytes_ = bytes;
    }
    return plan;
  }

  static bool holds(const Tensor& condition, const ir::Node& node) {
    try {
      return ops::condition_holds(condition);
    } catch (Error& error) {
      note_node(error, node);
      throw;
    }
  }

  TensorList run_regions(const Stage& stage) {
    const ir::Node& node = *stage.node;
    bool condition = holds(frame_[std::get<ir::Value>(node.operands[0])], node);
    if (node.op == &ir::kIf) return run_block(stage.blocks[condition ? 0 : 1], {});
    const ops::LongWork work;
    TensorList values = gather(std::get<std::vector<ir::Value>>(node.operands[1]));
    while (condition) {
      if (std::optional<TensorList> last = run_planned_passes(stage.blocks[0], values)) return std::move(*last);
      values = run_block(stage.blocks[0], std::move(values));
      condition = holds(values.front(), node);
      values.erase(values.begin());
      allow_interrupt();
    }
    return values;
  }

  // The rest of a loop, if one plan serves all of it.
  std::optional<TensorList> run_planned_passes(const Block& body, const TensorList& values) {
    if (body.stages.size() != 1 || body.stages[0].node != nullptr || !body.stages[0].segment.binds) return std::nullopt;
    bind(body.region->arguments, values);
    if (needs_gpu(body.stages[0].segment)) return std::nullopt;
    Plan& plan = plan_for(body.stages[0].segment);
    std::optional<TensorList> last =
        plan.run_as_loop(*body.region, frame_, arena(), context_, [&] { allow_interrupt(); });
    for (const ir::Value argument : body.region->arguments) frame_[argument] = {};
    return last;
  }

  void allow_interrupt() {
    if (interrupt_check == nullptr || ++passes_ % 8 != 0) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_interrupt_) return;
    next_interrupt_ = now + kInterruptInterval;
    interrupt_check();
  }

  Frame frame_;
  std::vector<PlanCache> plans_;
  std::map<size_t, GpuSegment> gpu_segments_;
  Context context_;
  std::optional<Scratch<std::byte>> arena_;
  size_t arena_bytes_ = 0;
  uint32_t passes_ = 0;
  std::chrono::steady_clock::time_point next_interrupt_;
};

}  // namespace

struct Executable::State {
  ~State() {
    for (std::atomic<Session*>& slot : idle) delete slot.load();
  }

  std::unique_ptr<Session> take_session() {
    for (std::atomic<Session*>& slot : idle) {
      if (Session* session = slot.exchange(nullptr)) return std::unique_ptr<Session>(session);
    }
    return std::make_unique<Session>(graph, schedule);
  }

  void keep_session(std::unique_ptr<Session> session) {
    for (size_t i = 0; session && i < kIdleSessions; ++i) session.reset(idle[i].exchange(session.release()));
  }

  ir::Graph graph;
  std::optional<PreparedWeights> prepared;
  TensorList fixed_arguments;
  Schedule schedule;
  std::atomic<Session*> idle[kIdleSessions] = {};  // atomics rather than a lock, which a fork could leave held
};

Executable::Executable(ir::Graph graph, const std::vector<size_t>& weights, DeviceType device)
    : state_(std::make_unique<State>()) {
  std::vector<ir::Value> values;
  for (const size_t position : weights) values.push_back(graph.body.arguments[position]);
  ir::Graph preparation = passes::prepare_to_run(graph, values, device);
  if (!preparation.body.results.empty()) state_->prepared.emplace(std::move(preparation), weights);
  state_->graph = std::move(graph);
  state_->schedule = make_schedule(state_->graph);
}

Executable::Executable(ir::Graph graph, TensorList fixed_weights, passes::Rounding rounding)
    : state_(std::make_unique<State>()) {
  state_->fixed_arguments = prepare_for_good(graph, std::move(fixed_weights), rounding);
  state_->graph = std::move(graph);
  state_->schedule = make_schedule(state_->graph);
}

Executable::~Executable() = default;

const ir::Graph& Executable::graph() const { return state_->graph; }

TensorList Executable::run(const TensorList& arguments, const Context& given) const {
  const Context context{ops::device_for(arguments), given.threads};
  std::optional<DeviceScope> beside_arguments;
  if (gpu_in_use()) beside_arguments.emplace(context.device);
  // A session that throws is dropped, with whatever its frame held.
  std::unique_ptr<Session> session = state_->take_session();
  TensorList all = state_->prepared ? state_->prepared->extend(arguments, context) : arguments;
  all.append(state_->fixed_arguments.begin(), state_->fixed_arguments.end());
  TensorList results = session->run(state_->schedule.body, std::move(all), context);
  state_->keep_session(std::move(session));
  return results;
}

void Executable::set_interrupt_check(void (*check)()) { interrupt_check = check; }

Tensor unshared(Tensor tensor) {
  if (is_alone(tensor)) return tensor;
  if (tensor.is_list()) return ops::snapshot(tensor);  // no list is ever written to
  static const ops::Operator* const assign = ops::find_operator("assign");
  const ops::Argument argument = tensor;
  return ops::evaluate(*assign, {tensor.device()}, {&argument, 1}, {tensor.meta()}).front();
}

}  // namespace sampan::runtime
