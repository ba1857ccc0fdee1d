// Making, filling and reading descriptors.

#include <algorithm>

#include "cudnn/descriptor.h"

using namespace simulator;

namespace {

struct Rule {
  int name;
  int type;
  int refers_to = -1;  // the type of descriptor, if there is just one
  bool is_required = true;
};
constexpr int kTensor = CUDNN_BACKEND_TENSOR_DESCRIPTOR;
// alpha and beta are float or double.
constexpr int kReal = -1;

Rule link(int name, int refers_to = kTensor, bool is_required = true) {
  return {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, refers_to, is_required};
}
Rule optional(int name, int type) { return {name, type, -1, false}; }

#define A(name) CUDNN_ATTR_##name
#define CONVOLUTION(kind, first, second, third)                                                        \
  {                                                                                                    \
    link(A(OPERATION_CONVOLUTION_##kind##_##first)), link(A(OPERATION_CONVOLUTION_##kind##_##second)), \
        link(A(OPERATION_CONVOLUTION_##kind##_##third)),                                               \
        link(A(OPERATION_CONVOLUTION_##kind##_CONV_DESC), CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR),       \
        {A(OPERATION_CONVOLUTION_##kind##_ALPHA), kReal}, {                                            \
      A(OPERATION_CONVOLUTION_##kind##_BETA), kReal                                                    \
    }                                                                                                  \
  }
#define RESAMPLE(kind, first, second)                                                            \
  {                                                                                              \
    link(A(OPERATION_RESAMPLE_##kind##_##first)), link(A(OPERATION_RESAMPLE_##kind##_##second)), \
        link(A(OPERATION_RESAMPLE_##kind##_DESC), CUDNN_BACKEND_RESAMPLE_DESCRIPTOR),            \
        {A(OPERATION_RESAMPLE_##kind##_ALPHA), kReal}, {                                         \
      A(OPERATION_RESAMPLE_##kind##_BETA), kReal                                                 \
    }                                                                                            \
  }

// What can be set, by type of descriptor.
const auto& rules = *new std::map<int, std::vector<Rule>>{
    {kTensor,
     {{A(TENSOR_DATA_TYPE), CUDNN_TYPE_DATA_TYPE},
      {A(TENSOR_DIMENSIONS), CUDNN_TYPE_INT64},
      {A(TENSOR_STRIDES), CUDNN_TYPE_INT64},
      {A(TENSOR_UNIQUE_ID), CUDNN_TYPE_INT64},
      {A(TENSOR_BYTE_ALIGNMENT), CUDNN_TYPE_INT64},
      optional(A(TENSOR_IS_VIRTUAL), CUDNN_TYPE_BOOLEAN),
      optional(A(TENSOR_IS_BY_VALUE), CUDNN_TYPE_BOOLEAN)}},
    {CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
     {{A(CONVOLUTION_COMP_TYPE), CUDNN_TYPE_DATA_TYPE},
      {A(CONVOLUTION_CONV_MODE), CUDNN_TYPE_CONVOLUTION_MODE},
      {A(CONVOLUTION_SPATIAL_DIMS), CUDNN_TYPE_INT64},
      {A(CONVOLUTION_DILATIONS), CUDNN_TYPE_INT64},
      {A(CONVOLUTION_FILTER_STRIDES), CUDNN_TYPE_INT64},
      {A(CONVOLUTION_PRE_PADDINGS), CUDNN_TYPE_INT64},
      {A(CONVOLUTION_POST_PADDINGS), CUDNN_TYPE_INT64}}},
    {CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
     {{A(POINTWISE_MODE), CUDNN_TYPE_POINTWISE_MODE},
      {A(POINTWISE_MATH_PREC), CUDNN_TYPE_DATA_TYPE},
      optional(A(POINTWISE_AXIS), CUDNN_TYPE_INT64)}},
    {CUDNN_BACKEND_MATMUL_DESCRIPTOR, {{A(MATMUL_COMP_TYPE), CUDNN_TYPE_DATA_TYPE}}},
    {CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
     {{A(REDUCTION_OPERATOR), CUDNN_TYPE_REDUCTION_OPERATOR_TYPE}, {A(REDUCTION_COMP_TYPE), CUDNN_TYPE_DATA_TYPE}}},
    {CUDNN_BACKEND_RESAMPLE_DESCRIPTOR,
     {{A(RESAMPLE_MODE), CUDNN_TYPE_RESAMPLE_MODE},
      {A(RESAMPLE_COMP_TYPE), CUDNN_TYPE_DATA_TYPE},
      optional(A(RESAMPLE_NAN_PROPAGATION), CUDNN_TYPE_NAN_PROPOGATION),
      optional(A(RESAMPLE_PADDING_MODE), CUDNN_TYPE_PADDING_MODE),
      {A(RESAMPLE_SPATIAL_DIMS), CUDNN_TYPE_INT64},
      {A(RESAMPLE_WINDOW_DIMS), CUDNN_TYPE_INT64},
      {A(RESAMPLE_STRIDES), CUDNN_TYPE_INT64},
      {A(RESAMPLE_PRE_PADDINGS), CUDNN_TYPE_INT64},
      {A(RESAMPLE_POST_PADDINGS), CUDNN_TYPE_INT64}}},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CONVOLUTION(FORWARD, X, W, Y)},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, CONVOLUTION(BWD_DATA, DX, W, DY)},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, CONVOLUTION(BWD_FILTER, X, DW, DY)},
    {CUDNN_BACKEND_OPERATION_RESAMPLE_FWD_DESCRIPTOR, RESAMPLE(FWD, XDESC, YDESC)},
    {CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR, RESAMPLE(BWD, DXDESC, DYDESC)},
    {CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
     {link(A(OPERATION_POINTWISE_PW_DESCRIPTOR), CUDNN_BACKEND_POINTWISE_DESCRIPTOR),
      link(A(OPERATION_POINTWISE_XDESC)), link(A(OPERATION_POINTWISE_YDESC)),
      link(A(OPERATION_POINTWISE_BDESC), kTensor, false), link(A(OPERATION_POINTWISE_TDESC), kTensor, false)}},
    {CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
     {link(A(OPERATION_MATMUL_ADESC)), link(A(OPERATION_MATMUL_BDESC)), link(A(OPERATION_MATMUL_CDESC)),
      link(A(OPERATION_MATMUL_DESC), CUDNN_BACKEND_MATMUL_DESCRIPTOR)}},
    {CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
     {link(A(OPERATION_REDUCTION_XDESC)), link(A(OPERATION_REDUCTION_YDESC)),
      link(A(OPERATION_REDUCTION_DESC), CUDNN_BACKEND_REDUCTION_DESCRIPTOR)}},
    {CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR, {link(A(OPERATION_RESHAPE_XDESC)), link(A(OPERATION_RESHAPE_YDESC))}},
    {CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
     {{A(OPERATIONGRAPH_HANDLE), CUDNN_TYPE_HANDLE}, link(A(OPERATIONGRAPH_OPS), -1)}},
    {CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
     {{A(ENGINEHEUR_MODE), CUDNN_TYPE_HEUR_MODE},
      link(A(ENGINEHEUR_OPERATION_GRAPH), CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)}},
    {CUDNN_BACKEND_ENGINE_DESCRIPTOR, {}},
    {CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, {}},
    {CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
     {{A(EXECUTION_PLAN_HANDLE), CUDNN_TYPE_HANDLE},
      link(A(EXECUTION_PLAN_ENGINE_CONFIG), CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)}},
    {CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR,
     {{A(VARIANT_PACK_UNIQUE_IDS), CUDNN_TYPE_INT64},
      {A(VARIANT_PACK_DATA_POINTERS), CUDNN_TYPE_VOID_PTR},
      optional(A(VARIANT_PACK_WORKSPACE), CUDNN_TYPE_VOID_PTR)}},
};
#undef RESAMPLE
#undef CONVOLUTION
#undef A

Descriptor& descriptor(const void* pointer) {
  valid(pointer != nullptr, "the descriptor is null");
  return *static_cast<Descriptor*>(const_cast<void*>(pointer));
}

int64_t integer_at(int type, const void* values, int64_t i) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN: return static_cast<const bool*>(values)[i];
    case CUDNN_TYPE_FLOAT: return static_cast<int64_t>(static_cast<const float*>(values)[i]);
    case CUDNN_TYPE_DOUBLE: return static_cast<int64_t>(static_cast<const double*>(values)[i]);
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR: return static_cast<const int64_t*>(values)[i];
    default: return static_cast<const int*>(values)[i];
  }
}

int finalize_plan(const Descriptor& plan) {
  const Descriptor& configuration = plan[CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG];
  valid(reinterpret_cast<cudnnHandle_t>(plan.integer(CUDNN_ATTR_EXECUTION_PLAN_HANDLE))->card == current_card(),
        "the handle is another card's");
  if (!engine(configuration.engine).can_be_built) return CUDNN_STATUS_NOT_SUPPORTED;
  count("cudnn plans");
  transcribe("SIMULATED_CUDNN_TRANSCRIPT", to_text(configuration[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH]));
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

std::string simulator::to_text(const Descriptor& it) {
  std::string text = "[" + std::to_string(it.type);
  for (const auto& [name, attribute] : it.attributes) {
    if (attribute.type == CUDNN_TYPE_HANDLE) continue;
    text += ",[" + std::to_string(name) + "," + std::to_string(attribute.type);
    for (const int64_t value : attribute.integers) text += "," + std::to_string(value);
    for (const auto& inner : attribute.descriptors) text += "," + to_text(*inner);
    text += "]";
  }
  return text + "]";
}

SIMULATED cudnnStatus_t cudnnBackendCreateDescriptor(int type, cudnnBackendDescriptor_t* made) {
  if (!rules.contains(type)) return refuse(CUDNN_STATUS_BAD_PARAM, "no such type of descriptor");
  count("cudnn descriptors made");
  *made = new Descriptor{type};
  return CUDNN_STATUS_SUCCESS;
}

SIMULATED cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t pointer) {
  count("cudnn descriptors destroyed");
  delete static_cast<Descriptor*>(pointer);
  return CUDNN_STATUS_SUCCESS;
}

SIMULATED cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t pointer, int name, int type, int64_t number,
                                                 const void* values) {
  return guarded(__func__, [&] {
    Descriptor& it = descriptor(pointer);
    require(!it.is_final, CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is finalized");
    const std::vector<Rule>& own = rules.at(it.type);
    const auto rule = std::find_if(own.begin(), own.end(), [&](const Rule& each) { return each.name == name; });
    const std::string which = "attribute " + std::to_string(name);
    valid(rule != own.end(), which + " is not this descriptor's");
    valid(rule->type == kReal ? type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE : type == rule->type,
          which + " has another type");
    valid(number > 0 && values != nullptr, which + " has no value");
    Descriptor::Attribute& attribute = it.attributes[name] = {type};
    for (int64_t i = 0; i < number; ++i) {
      if (type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        attribute.integers.push_back(integer_at(type, values, i));
        continue;
      }
      const Descriptor& inner = descriptor(static_cast<const void* const*>(values)[i]);
      valid(inner.is_final && (rule->refers_to < 0 || inner.type == rule->refers_to),
            which + " needs a finalized descriptor of its own type");
      attribute.descriptors.push_back(std::make_shared<Descriptor>(inner));
    }
    return CUDNN_STATUS_SUCCESS;
  });
}

SIMULATED cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t pointer) {
  return guarded(__func__, [&] {
    Descriptor& it = descriptor(pointer);
    valid(!it.is_final && !rules.at(it.type).empty(), "the descriptor cannot be finalized");
    bool is_operation = false;
    for (const Rule& rule : rules.at(it.type)) {
      valid(!rule.is_required || it.has(rule.name), "attribute " + std::to_string(rule.name) + " is missing");
      is_operation = is_operation || rule.refers_to == kTensor;
    }
    if (it.type == kTensor) TensorInfo{it};
    if (is_operation) Operation(it).check();
    if (it.type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) Graph{it};
    const int status = it.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR ? finalize_plan(it) : CUDNN_STATUS_SUCCESS;
    it.is_final = status == CUDNN_STATUS_SUCCESS;
    return status;
  });
}

SIMULATED cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t pointer, int name, int type, int64_t room,
                                                 int64_t* number, void* values) {
  return guarded(__func__, [&] {
    const Descriptor& it = descriptor(pointer);
    require(it.is_final, CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is not finalized");
    const auto is = [&](int owner, int attribute, int its_type) {
      return it.type == owner && name == attribute && type == its_type;
    };
    // With no room, a call only counts.
    const auto take = [&](size_t all) {
      return std::min(room, *number = room == 0 ? all : std::min<int64_t>(room, all));
    };
    // A descriptor is read into an empty one that the caller made.
    const auto fill = [&](int64_t i, int its_type, int engine) {
      Descriptor& target = descriptor(static_cast<void**>(values)[i]);
      valid(target.type == its_type && !target.is_final, "the result needs an empty descriptor of its type");
      target = {its_type, true, it.attributes, engine};
    };
    const auto give = [&](const std::vector<int>& notes) {
      std::copy_n(notes.begin(), take(notes.size()), static_cast<int*>(values));
    };

    if (is(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
      const std::vector<int> offers =
          engines_for(Graph(it[CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH]), it.integer(CUDNN_ATTR_ENGINEHEUR_MODE));
      // Counting includes engines that then turn out not to fit.
      const int64_t taken = take(offers.size() + (room == 0 ? 2 : 0));
      for (int64_t i = 0; i < taken; ++i) fill(i, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, offers[i]);
    } else if (is(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
      if (take(1) == 1) fill(0, CUDNN_BACKEND_ENGINE_DESCRIPTOR, it.engine);
    } else if (is(CUDNN_BACKEND_ENGINE_DESCRIPTOR, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE)) {
      give(engine(it.engine).numerical_notes);
    } else {
      valid(is(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64),
            "attribute " + std::to_string(name) + " cannot be read in this way");
      const int64_t bytes = engine(it[CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG].engine).workspace_bytes;
      if (take(1) == 1) *static_cast<int64_t*>(values) = bytes;
    }
    return CUDNN_STATUS_SUCCESS;
  });
}
