// Which graphs have engines, and running them. Engines that a caller should pass over come first, and do what their
// notes warn of.

#include <algorithm>
#include <cmath>
#include <set>

#include "cudnn/descriptor.h"

using namespace simulator;
using sampan::BFloat16;
using sampan::Float16;

namespace {

enum EngineNumber : int { kHalving, kCoarseSums, kUnbuildable, kGreedy, kAtomic, kTensorCores, kPlain };

bool is_half(const TensorInfo& it) { return it.item_bytes() == 2; }

bool has_note(int number, int note) { return std::ranges::count(engine(number).numerical_notes, note) > 0; }

// The tensors are dense, with their channels in the same place.
bool has_one_layout(const Graph& graph) {
  const auto all_have = [&](bool channels_last) {
    return std::ranges::all_of(graph.tensors, [&](const auto& it) { return it.second.has_strides_of(channels_last); });
  };
  return all_have(false) || all_have(true);
}

// A convolution, perhaps a sum with another image, a bias, and perhaps a ReLU.
bool is_fused_convolution(const std::vector<Operation>& operations) {
  const size_t sums = operations.size() - (operations.back().is_pointwise(CUDNN_POINTWISE_RELU_FWD) ? 2 : 1);
  if (operations[0].source.type != CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR || sums < 1 || sums > 2)
    return false;
  const Sizes& image = operations[0].outputs[0].sizes;
  for (size_t i = 1; i <= sums; ++i) {
    const Sizes expected = i == sums ? Sizes{1, image[1], 1, 1} : image;
    if (!operations[i].is_pointwise(CUDNN_POINTWISE_ADD) || operations[i].inputs[1].sizes != expected) return false;
  }
  return true;
}

// The real engines accept operands that are not aligned, and then compute wrongly.
bool is_attention(const Graph& graph) {
  const auto products = std::ranges::count(graph.operations, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                                           [](const Operation& it) { return it.source.type; });
  if (products != 2 && products != 5) return false;
  bool has_halves = false;
  int64_t bias = -1;
  for (const Operation& it : graph.operations) {
    if (!it.is_pointwise(CUDNN_POINTWISE_ADD) || it.inputs[1].is_virtual) continue;
    const auto [given, scores] = std::pair(it.inputs[1], it.outputs[0].sizes);
    valid(given.has_strides_of(false) && given.sizes[2] == scores[2] && given.sizes[3] == scores[3],
          "a bias must be dense, with a number for each query and key");
    bias = given.id;
  }
  for (const auto& [id, it] : graph.tensors) {
    if (it.is_virtual || !is_half(it) || id == bias) continue;
    has_halves = true;
    const int features = it.strides[3] == 1 ? 3 : 2;
    valid(it.strides[features] == 1 && it.sizes[features] % 8 == 0 && it.sizes[features] <= 128 && it.alignment >= 16 &&
              it.strides[0] % 8 == 0 && it.strides[1] % 8 == 0 && it.strides[5 - features] % 8 == 0,
          "an operand of attention cannot be read 16 bytes at a time");
  }
  return has_halves;
}

template <class Body>
void with_element(int64_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_HALF: return body(Float16{});
    case CUDNN_DATA_BFLOAT16: return body(BFloat16{});
    case CUDNN_DATA_DOUBLE: return body(double{});
    case CUDNN_DATA_INT32: return body(int32_t{});
    case CUDNN_DATA_BOOLEAN: return body(bool{});
    default: return body(float{});
  }
}

std::vector<double> load(const TensorInfo& it, const void* data) {
  std::vector<double> values;
  with_element(it.type, [&]<class T>(T) {
    for (const int64_t offset : it.offsets())
      values.push_back(sampan::convert<double>(static_cast<const T*>(data)[offset]));
  });
  return values;
}

void round_to(int64_t type, std::vector<double>& values) {
  with_element(type, [&]<class T>(T) {
    for (double& value : values) value = sampan::convert<double>(sampan::convert<T>(value));
  });
}

void store(const TensorInfo& it, void* data, const std::vector<double>& values) {
  with_element(it.type, [&]<class T>(T) {
    for (size_t i = 0; const int64_t offset : it.offsets())
      static_cast<T*>(data)[offset] = sampan::convert<T>(values[i++]);
  });
}

// As the real attention does for a query whose scores are all -inf.
void zero_hidden_rows(const std::vector<double>& scores, int64_t keys, std::vector<double>& weights) {
  for (int64_t first = 0; first < std::ssize(scores); first += keys) {
    if (std::count(scores.begin() + first, scores.begin() + first + keys, -INFINITY) < keys) continue;
    std::fill_n(weights.begin() + first, keys, 0);
  }
}

// `known` starts with what was passed by value.
void run(const Graph& graph, int number, const std::map<int64_t, void*>& addresses,
         std::map<int64_t, std::vector<double>> known) {
  std::vector<double> scores;
  for (const Operation& operation : graph.operations) {
    std::vector<std::vector<double>> operands;
    for (const TensorInfo& input : operation.inputs) {
      std::vector<double>& values =
          operands.emplace_back(known.contains(input.id) ? known[input.id] : load(input, addresses.at(input.id)));
      if (!operation.is_convolution() || input.type != CUDNN_DATA_FLOAT) continue;
      if (has_note(number, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS)) round_to(CUDNN_DATA_BFLOAT16, values);
      if (has_note(number, CUDNN_NUMERICAL_NOTE_TENSOR_CORE)) std::ranges::transform(values, values.begin(), as_tf32);
    }
    const TensorInfo& output = operation.outputs[0];
    std::vector<double>& values = known[output.id] = operation.compute(operands);
    if (operation.is_pointwise(CUDNN_POINTWISE_SUB)) scores = operands[0];
    if (operation.is_pointwise(CUDNN_POINTWISE_DIV)) zero_hidden_rows(scores, output.sizes[3], values);
    if (has_note(number, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) round_to(CUDNN_DATA_BFLOAT16, values);
    round_to(output.type, values);
    if (!output.is_virtual) store(output, addresses.at(output.id), values);
  }
}

std::map<int64_t, void*> bind(const Graph& graph, const Descriptor& pack) {
  const Sizes& ids = pack.integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const Sizes& pointers = pack.integers(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  valid(ids.size() == pointers.size(), "there is not a pointer for each id");
  std::map<int64_t, void*> addresses;
  for (size_t i = 0; i < ids.size(); ++i) {
    valid(graph.tensors.contains(ids[i]) && addresses.emplace(ids[i], reinterpret_cast<void*>(pointers[i])).second,
          "an id is unknown, or is given twice");
  }
  for (const auto& [id, it] : graph.tensors) {
    valid(addresses.contains(id) != it.is_virtual, "just the tensors that are not virtual need a pointer");
    if (it.is_virtual) continue;
    valid(is_aligned(addresses[id], it.alignment), "a tensor is less aligned than was promised");
    valid(is_card_memory(addresses[id], it.extent_bytes()) != it.is_by_value, "a tensor is not where it should be");
  }
  for (const Operation& operation : graph.operations) {
    const TensorInfo& output = operation.outputs[0];
    for (const auto& [id, address] : addresses) {
      valid(output.is_virtual || id == output.id ||
                !overlap(addresses[output.id], output.extent_bytes(), address, graph.tensors.at(id).extent_bytes()),
            "a result overlaps another tensor");
    }
  }
  return addresses;
}

}  // namespace

simulator::Graph::Graph(const Descriptor& it) {
  std::set<int64_t> results;
  for (const auto& each : it.attributes.at(CUDNN_ATTR_OPERATIONGRAPH_OPS).descriptors) {
    const Operation& operation = operations.emplace_back(*each);
    for (const TensorInfo& input : operation.inputs) {
      valid(!input.is_virtual || results.contains(input.id), "a virtual tensor is read before it is written");
      const TensorInfo& known = tensors.emplace(input.id, input).first->second;
      valid(known.sizes == input.sizes && known.strides == input.strides && known.type == input.type,
            "two tensors have one id");
    }
    const TensorInfo& output = operation.outputs[0];
    valid(tensors.emplace(output.id, output).second, "a tensor is written twice, or after it is read");
    results.insert(output.id);
  }
}

const Engine& simulator::engine(int number) {
  static const auto& engines = *new std::map<int, Engine>{
      {kHalving, {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS}}},
      {kCoarseSums, {{CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION}}},
      {kUnbuildable, {.can_be_built = false}},
      {kGreedy, {.workspace_bytes = int64_t{1} << 40}},
      {kAtomic, {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, 0, true, 1}},
      {kTensorCores, {{CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, 3000}},
      {kPlain, {.minutes = 2}}};
  return engines.at(number);
}

std::vector<int> simulator::engines_for(const Graph& graph, int64_t mode) {
  const Operation& first = graph.operations[0];
  const bool is_fallback = mode == CUDNN_HEUR_MODE_FALLBACK;
  if (is_attention(graph)) return is_fallback ? std::vector<int>() : std::vector<int>{kTensorCores};
  const bool is_alone = graph.operations.size() == 1 && (first.is_convolution() || first.is_pooling());
  if (!has_one_layout(graph) || !(is_alone || is_fused_convolution(graph.operations))) return {};
  if (first.is_pooling() && !first.inputs[0].has_strides_of(false)) {
    if (first.inputs[0].type == CUDNN_DATA_DOUBLE) return {};
    const bool is_forward = first.source.type == CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR;
    return {is_forward && !is_fallback ? kPlain : kTensorCores};
  }
  if (is_fallback) return {kPlain};
  if (first.is_pooling() || first.inputs[0].type == CUDNN_DATA_DOUBLE) return {};
  std::vector<int> offers{kHalving, kCoarseSums, kUnbuildable, kGreedy};
  if (first.source.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) offers.push_back(kAtomic);
  offers.push_back(kTensorCores);
  // So that a caller meets both cases.
  if (first.outputs[0].sizes[1] % 2 == 0) offers.push_back(kPlain);
  return offers;
}

SIMULATED size_t cudnnGetVersion() { return 91900; }

SIMULATED const char* cudnnGetErrorString(cudnnStatus_t status) {
#define NAME(name, value) \
  if (std::string_view(#name).starts_with("CUDNN_STATUS") && status == (value)) return #name;
  SAMPAN_CUDNN_CONSTANTS(NAME)
#undef NAME
  return "CUDNN_UNKNOWN_STATUS";
}

SIMULATED void cudnnGetLastErrorString(char* message, size_t room) {
  std::snprintf(message, room, "The simulator printed the reason.");
}

SIMULATED cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  if (current_card() < 0) return refuse(CUDNN_STATUS_NOT_INITIALIZED, "cudnnCreate: no context is current");
  if (is_full()) return CUDNN_STATUS_NOT_INITIALIZED;
  count("cudnn handles");
  *handle = new cudnnContext{current_card()};
  return CUDNN_STATUS_SUCCESS;
}

SIMULATED cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, CUstream stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

SIMULATED cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t execution,
                                            cudnnBackendDescriptor_t variants) {
  return guarded(__func__, [&] {
    const Descriptor& plan = *static_cast<Descriptor*>(execution);
    const Descriptor& pack = *static_cast<Descriptor*>(variants);
    valid(plan.is_final && plan.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && pack.is_final &&
              pack.type == CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
          "it takes a finalized plan and variant pack");
    valid(handle->card == current_card() &&
              reinterpret_cast<cudnnHandle_t>(plan.integer(CUDNN_ATTR_EXECUTION_PLAN_HANDLE))->card == handle->card,
          "the handle or the plan is another card's");
    // It is the plan's own, and holds the code of the kernels.
    const std::weak_ptr configuration = plan.attributes.at(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).descriptors[0];
    const int number = configuration.lock()->engine;
    const Graph graph((*configuration.lock())[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH]);
    const std::map<int64_t, void*> addresses = bind(graph, pack);
    std::map<int64_t, std::vector<double>> by_value;
    for (const auto& [id, it] : graph.tensors) {
      if (it.is_by_value) by_value[id] = load(it, addresses.at(id));
    }
    void* const workspace = reinterpret_cast<void*>(pack.integer(CUDNN_ATTR_VARIANT_PACK_WORKSPACE));
    const int64_t bytes = engine(number).workspace_bytes;
    valid(bytes == 0 || (is_card_memory(workspace, bytes) && is_aligned(workspace, 128)),
          "the workspace is not aligned, or not on the card");

    count("cudnn runs");
    if (graph.operations.size() > 1)
      count(graph.operations[0].is_convolution() ? "cudnn epilogues" : "cudnn attentions");
    if (number == kAtomic) count("cudnn unordered sums");
    const CUresult queued = enqueue(handle->stream, [=] {
      if (configuration.expired()) throw std::logic_error("a cuDNN plan was destroyed before its work ran");
      if (bytes > 0) std::memset(workspace, 0xff, bytes);
      pretend_to_take(engine(number).minutes);
      run(graph, number, addresses, by_value);
    });
    return queued == CUDA_SUCCESS ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
  });
}
