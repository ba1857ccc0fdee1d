#include "kernels/cuda/libraries/cudnn_plan.h"

#include <limits>
#include <numeric>

#include "kernels/cuda/api/cublaslt.h"
#include "kernels/cuda/api/cudnn.h"
#include "kernels/cuda/api/nvrtc.h"
#include "kernels/cuda/libraries/operands.h"
#include "kernels/cuda/libraries/settings.h"

namespace sampan::cuda {
namespace {

constexpr size_t kTimedEngines = 8;
constexpr int kRunsPerTiming = 4;

bool is_unsupported(cudnnStatus_t status) { return status / 1000 == CUDNN_STATUS_NOT_SUPPORTED / 1000; }

Error error_of(cudnnStatus_t status, const char* action) {
  char reason[512] = "";
  cudnnGetLastErrorString(reason, sizeof reason);
  const bool is_full = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  return {is_full ? ErrorKind::out_of_memory : ErrorKind::precondition,
          format_text("cuDNN cannot {}: {}. {}", action, cudnnGetErrorString(status), std::string_view(reason))};
}

void check_cudnn(cudnnStatus_t status, const char* action) {
  if (status != CUDNN_STATUS_SUCCESS) throw error_of(status, action);
}

class Descriptor {
 public:
  explicit Descriptor(int64_t type) {
    cudnnBackendDescriptor_t made = nullptr;
    check_cudnn(cudnnBackendCreateDescriptor(static_cast<int>(type), &made), "make a descriptor");
    pointer_.reset(made);
  }

  void* get() const { return pointer_.get(); }

  void set(int name, int type, int64_t count, const void* values) const {
    check_cudnn(cudnnBackendSetAttribute(get(), name, type, count, values), "set an attribute");
  }
  void set_pointer(int name, int type, void* value) const { set(name, type, 1, static_cast<const void*>(&value)); }

  // Returns how many values there are.
  int64_t read(int name, int type, int64_t room, void* values) const {
    int64_t count = 0;
    check_cudnn(cudnnBackendGetAttribute(get(), name, type, room, &count, values), "read an attribute");
    return count;
  }

  // False if it describes something that cuDNN cannot do.
  bool finalize() const {
    const cudnnStatus_t status = cudnnBackendFinalize(get());
    if (!is_unsupported(status)) check_cudnn(status, "complete a descriptor");
    return status == CUDNN_STATUS_SUCCESS;
  }

 private:
  struct Destroy {
    void operator()(void* pointer) const { cudnnBackendDestroyDescriptor(pointer); }
  };
  std::unique_ptr<void, Destroy> pointer_;
};

// A way to run a graph.
struct Engine {
  Descriptor configuration;
  Descriptor execution;
  int64_t workspace_bytes = 0;
};

struct Plan {
  ~Plan() {
    engine.reset();
    while (!descriptors.empty()) descriptors.pop_back();
  }

  // Each may refer to those before it. The last is the graph, to which the engine refers.
  std::vector<Descriptor> descriptors;
  std::unique_ptr<Engine> engine;
};

// The tensors on which a graph is to run.
struct Call {
  // False, with nothing queued, if the engine declines.
  bool queue(const Engine& engine, const Tensor& workspace) const {
    check_cudnn(cudnnSetStream(handle, card.stream()), "choose a stream");
    IntList ids(addresses.size());
    std::iota(ids.begin(), ids.end(), kFirstTensorId);
    const Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, std::ssize(ids), ids.data());
    pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(addresses),
             static_cast<const void*>(addresses.data()));
    pack.set_pointer(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                     engine.workspace_bytes == 0 ? nullptr : workspace.bytes());
    check_cudnn(cudnnBackendFinalize(pack.get()), "take the tensors");
    const cudnnStatus_t status = cudnnBackendExecute(handle, engine.execution.get(), pack.get());
    if (is_unsupported(status)) return false;
    check_cudnn(status, "run a plan");
    return true;
  }

  const Card& card;
  cudnnHandle_t handle;
  std::span<void* const> addresses;
};

// Infinite for an engine that cannot run, or cannot be recorded. It is a recording that is timed, since queuing a small
// convolution takes the host longer than running it takes the card. Nothing is left queued.
double milliseconds_of(const Engine& engine, const Call& call, double to_beat) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const int card = call.card.index;
  const gpu::Stream& stream = gpu::current_stream(card);
  Tensor workspace;
  try {
    workspace = scratch_bytes(engine.workspace_bytes, call.card.device());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
    return kNever;
  }
  if (!call.queue(engine, workspace)) return kNever;  // this run loads its kernels
  stream.synchronize();
  const std::unique_ptr<gpu::Recording> runs = gpu::capture(card, [&] {
    for (int run = 0; run < kRunsPerTiming; ++run) check(call.queue(engine, workspace), "the engine declines.");
  });
  if (runs == nullptr) return kNever;
  const auto start = gpu::make_event(card, true);
  const auto end = gpu::make_event(card, true);
  const auto time = [&] {
    start->record(stream);
    runs->replay();
    end->record(stream);
    return start->milliseconds_until(*end);
  };
  // The first replay also uploads the recording, which takes well under this.
  constexpr double kUploadMilliseconds = 1;
  const double first = time();
  return first > 2 * to_beat + kUploadMilliseconds ? first : std::min(first, time());
}

Engine& fastest(std::vector<Engine>& engines, const Call& call) {
  Engine* best = &engines.front();
  double least = std::numeric_limits<double>::infinity();
  for (Engine& engine : engines) {
    if (const double time = milliseconds_of(engine, call, least); time < least) {
      best = &engine;
      least = time;
    }
  }
  return *best;
}

class Planner {
 public:
  Planner(const Call& call, const EngineRules& rules, bool deterministic)
      : call_(call), rules_(rules), deterministic_(deterministic) {}

  std::unique_ptr<Plan> make(std::span<const int64_t> description) {
    if (!describe(description)) return nullptr;
    std::vector<Engine> engines = first_engines(CUDNN_HEUR_MODE_A);
    if (engines.empty() && rules_.last_resort) engines = first_engines(CUDNN_HEUR_MODE_FALLBACK);
    if (engines.empty() && failure_) throw Error(*failure_);
    if (engines.empty()) return nullptr;
    plan_->engine = std::make_unique<Engine>(std::move(engines.size() == 1 ? engines[0] : fastest(engines, call_)));
    return std::move(plan_);
  }

 private:
  template <class T>
  void set_as(const Descriptor& descriptor, int name, int type, std::span<const int64_t> values) const {
    SmallVector<T, 8> converted;
    for (const int64_t value : values) {
      if constexpr (std::is_pointer_v<T>) {
        converted.push_back(plan_->descriptors[value].get());
      } else {
        converted.push_back(static_cast<T>(value));
      }
    }
    descriptor.set(name, type, std::ssize(values), static_cast<const void*>(converted.data()));
  }

  void set(const Descriptor& descriptor, int name, int type, std::span<const int64_t> values) const {
    switch (type) {
      case CUDNN_TYPE_HANDLE: return descriptor.set_pointer(name, type, call_.handle);
      case CUDNN_TYPE_BACKEND_DESCRIPTOR: return set_as<void*>(descriptor, name, type, values);
      case CUDNN_TYPE_BOOLEAN: return set_as<bool>(descriptor, name, type, values);
      case CUDNN_TYPE_INT64: return set_as<int64_t>(descriptor, name, type, values);
      case CUDNN_TYPE_FLOAT: return set_as<float>(descriptor, name, type, values);
      case CUDNN_TYPE_DOUBLE: return set_as<double>(descriptor, name, type, values);
      default: return set_as<int>(descriptor, name, type, values);
    }
  }

  bool describe(std::span<const int64_t> numbers) {
    for (size_t at = 0; at < numbers.size(); ++at) {
      Descriptor descriptor(numbers[at++]);
      for (; numbers[at] != kEndOfDescriptor; at += 3 + numbers[at + 2]) {
        set(descriptor, static_cast<int>(numbers[at]), static_cast<int>(numbers[at + 1]),
            numbers.subspan(at + 3, numbers[at + 2]));
      }
      if (!descriptor.finalize()) return false;
      plan_->descriptors.push_back(std::move(descriptor));
    }
    return true;
  }

  // The best first.
  static std::vector<Descriptor> configurations(const Descriptor& heuristics) {
    std::vector<Descriptor> found;
    std::vector<void*> pointers;
    const int64_t most = heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
    if (most == 0) return found;
    for (int64_t i = 0; i < most; ++i) pointers.push_back(found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get());
    const int64_t count = heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, most,
                                          static_cast<void*>(pointers.data()));
    found.erase(found.begin() + std::min(count, most), found.end());
    return found;
  }

  static std::vector<int> numerical_notes(const Descriptor& configuration) {
    const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    void* pointer = engine.get();
    configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, static_cast<void*>(&pointer));
    const auto read = [&](int64_t room, int* notes) {
      return engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, room, notes);
    };
    std::vector<int> notes(read(0, nullptr));
    if (!notes.empty()) notes.resize(read(std::ssize(notes), notes.data()));
    return notes;
  }

  bool forbids(int note) const {
    return note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !rules_.tensor_cores) ||
           (note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC && deterministic_);
  }

  std::optional<Engine> build(Descriptor configuration) {
    Engine engine{std::move(configuration), Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)};
    const Descriptor& execution = engine.execution;
    execution.set_pointer(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, call_.handle);
    execution.set_pointer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                          engine.configuration.get());
    if (const cudnnStatus_t status = cudnnBackendFinalize(execution.get()); status != CUDNN_STATUS_SUCCESS) {
      if (!is_unsupported(status)) failure_ = error_of(status, "make a plan");
      return std::nullopt;
    }
    execution.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &engine.workspace_bytes);
    if (engine.workspace_bytes > rules_.workspace_bytes) return std::nullopt;
    return engine;
  }

  // Of those that the rules allow: one, or as many as are to be timed.
  std::vector<Engine> first_engines(int mode) {
    std::vector<Engine> engines;
    const Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set_pointer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                           plan_->descriptors.back().get());
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    if (!heuristics.finalize()) return engines;
    for (Descriptor& configuration : configurations(heuristics)) {
      if (std::ranges::any_of(numerical_notes(configuration), [&](int note) { return forbids(note); })) continue;
      if (std::optional<Engine> engine = build(std::move(configuration))) engines.push_back(std::move(*engine));
      if (engines.size() == (rules_.timed ? kTimedEngines : 1)) break;
    }
    return engines;
  }

  const Call& call_;
  const EngineRules& rules_;
  bool deterministic_;
  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
  // Of an engine that should have worked. It matters only if no other does.
  std::optional<Error> failure_;
};

struct State {
  State() {
    // cuDNN opens these by name, and may abort without them.
    for (Library* const library : {&cublaslt_library, &nvrtc_library}) {
      const std::string problem = library->problem();
      check(problem.empty(), ErrorKind::precondition, "{}", problem);
    }
    check_cudnn(cudnnCreate(&handle), "start");
  }

  cudnnHandle_t handle = nullptr;
  PlanCache<Plan> plans;
};

}  // namespace

bool run_cudnn(const Card& card, Description description, std::span<void* const> addresses, EngineRules rules) {
  auto& state = thread_state<State>(card);
  const Call call{card, state.handle, addresses};
  const size_t length = description.size();
  const bool deterministic = library_settings.deterministic;
  description.insert(description.end(),
                     {rules.tensor_cores, rules.last_resort, rules.workspace_bytes, deterministic, rules.timed});
  // Nothing runs during a capture. A call is new there only if an operand that moves has been copied to another layout.
  if (rules.timed && is_capturing() && !state.plans.contains(description)) {
    rules.timed = false;
    description.back() = 0;
  }
  const Plan* const plan = state.plans.find(card, description, [&] {
    // The handle may still have the stream of a capture, which another thread could be using by now.
    check_cudnn(cudnnSetStream(state.handle, card.stream()), "choose a stream");
    return Planner(call, rules, deterministic).make({description.data(), length});
  });
  if (plan == nullptr) return false;
  return call.queue(*plan->engine, scratch_bytes(plan->engine->workspace_bytes, card.device()));
}

}  // namespace sampan::cuda
