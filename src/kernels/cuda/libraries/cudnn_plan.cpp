#include "kernels/cuda/libraries/cudnn_plan.h"

#include <numeric>

#include "kernels/cuda/api/cublaslt.h"
#include "kernels/cuda/api/cudnn.h"
#include "kernels/cuda/api/nvrtc.h"
#include "kernels/cuda/libraries/operands.h"
#include "kernels/cuda/libraries/settings.h"

namespace sampan::cuda {
namespace {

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

struct Plan {
  // Each may refer to those before it. The last is the execution plan.
  std::vector<Descriptor> descriptors;
  int64_t workspace_bytes = 0;

  ~Plan() {
    while (!descriptors.empty()) descriptors.pop_back();
  }
};

class Planner {
 public:
  Planner(cudnnHandle_t handle, const EngineRules& rules, bool deterministic)
      : handle_(handle), rules_(rules), deterministic_(deterministic) {}

  std::unique_ptr<Plan> make(std::span<const int64_t> description) {
    if (!describe(description)) return nullptr;
    void* const graph = plan_->descriptors.back().get();
    if (choose(graph, CUDNN_HEUR_MODE_A) || (rules_.last_resort && choose(graph, CUDNN_HEUR_MODE_FALLBACK))) {
      return std::move(plan_);
    }
    if (failure_) throw Error(*failure_);
    return nullptr;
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
      case CUDNN_TYPE_HANDLE: return descriptor.set_pointer(name, type, handle_);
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

  bool adopt(Descriptor& configuration) {
    Descriptor execution(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    execution.set_pointer(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle_);
    execution.set_pointer(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, configuration.get());
    if (const cudnnStatus_t status = cudnnBackendFinalize(execution.get()); status != CUDNN_STATUS_SUCCESS) {
      if (!is_unsupported(status)) failure_ = error_of(status, "make a plan");
      return false;
    }
    execution.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &plan_->workspace_bytes);
    if (plan_->workspace_bytes > rules_.workspace_bytes) return false;
    plan_->descriptors.push_back(std::move(configuration));
    plan_->descriptors.push_back(std::move(execution));
    return true;
  }

  bool choose(void* graph, int mode) {
    const Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.set_pointer(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_TYPE_BACKEND_DESCRIPTOR, graph);
    heuristics.set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    if (!heuristics.finalize()) return false;
    for (Descriptor& configuration : configurations(heuristics)) {
      const bool suits = std::ranges::none_of(numerical_notes(configuration), [&](int note) { return forbids(note); });
      if (suits && adopt(configuration)) return true;
    }
    return false;
  }

  cudnnHandle_t handle_;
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

bool run_cudnn(const Card& card, Description description, std::span<void* const> addresses, const EngineRules& rules) {
  auto& state = thread_state<State>(card);
  check_cudnn(cudnnSetStream(state.handle, card.stream()), "choose a stream");
  const size_t length = description.size();
  const bool deterministic = library_settings.deterministic;
  description.insert(description.end(), {rules.tensor_cores, rules.last_resort, rules.workspace_bytes, deterministic});
  const Plan* const plan = state.plans.find(card, description, [&] {
    return Planner(state.handle, rules, deterministic).make({description.data(), length});
  });
  if (plan == nullptr) return false;

  const Tensor workspace = scratch_bytes(plan->workspace_bytes, card.device());
  IntList ids(addresses.size());
  std::iota(ids.begin(), ids.end(), kFirstTensorId);
  const Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, std::ssize(ids), ids.data());
  pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(addresses),
           static_cast<const void*>(addresses.data()));
  pack.set_pointer(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR,
                   plan->workspace_bytes == 0 ? nullptr : workspace.bytes());
  check_cudnn(cudnnBackendFinalize(pack.get()), "take the tensors");
  const cudnnStatus_t status = cudnnBackendExecute(state.handle, plan->descriptors.back().get(), pack.get());
  if (is_unsupported(status)) return false;
  check_cudnn(status, "run a plan");
  return true;
}

}  // namespace sampan::cuda
