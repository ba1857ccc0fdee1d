#include "formats/paddle/table.h"

#include <map>

#include "formats/paddle/rules.h"

namespace sampan::formats::paddle {
namespace {

using namespace rules;  // NOLINT(google-build-using-namespace)

struct Row {
  std::string_view json;     // Paddle 3's names, apart by spaces
  std::string_view pdmodel;  // Paddle 2's; "=" for the same
  std::string_view signature;
  Rule* rule = direct;
};

// A signature without a name of ours takes Paddle 3's.
constexpr Row kRows[] = {
    // Lists, and copies.
    {"0.combine", "", "()", combine},
    {"0.split", "", "(x)", take_apart},
    {"0.slice", "", "(x)", pick},
    {"assign share_data_ memcpy memcpy_d2h memcpy_h2d", "assign share_data memcpy", "(x)", identity},
    {"assign_out_", "", "(x)", identity},

    // Creation.
    {"full", "fill_constant", "(; shape:ShapeTensor:ShapeTensorList value:ValueTensor)", full},
    {"full_with_tensor", "", "(value shape)", full},
    {"empty", "=", "(shape:ShapeTensor:ShapeTensorList)", full},
    {"full_like empty_like", "fill_any_like fill_zeros_like", "(x value)", full_like},
    {"full_batch_size_like", "fill_constant_batch_size_like", "(input)", full_batch_like},
    {"full_int_array", "", "()", constant_sizes},
    {"assign_value assign_value_", "assign_value", "()", assign_value},
    {"arange", "range", "(start end step)", arange},
    {"linspace", "=", "(start stop num)", linspace},
    {"eye", "=", "(num_rows num_columns)", eye},
    {"shape shape64", "shape", "(input)", shape},
    {"numel", "size", "(input)", numel},

    // One operand.
    {"abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor log log10 log1p log2", "=", "(x)"},
    {"reciprocal rsqrt sign sin sinh sqrt square tan tanh trunc logical_not bitwise_not", "=", "(x)"},
    {"isnan", "isnan_v2", "(x)"},
    {"isinf", "isinf_v2", "(x)"},
    {"isfinite", "isfinite_v2", "(x)"},
    {"round", "=", "(x)", round},
    {"cast", "=", "(x; dtype:out_dtype)", cast},
    {"scale scale_", "scale", "(x scale:ScaleTensor; bias:BiasTensor)", scale},
    {"increment increment_", "increment", "(x; value:step)", increment},
    {"pow", "=", "(x; y:FactorTensor:factor)", pow},
    {"clip", "=", "(x min max)", clip},

    // Several.
    {"add add_", "elementwise_add", "add(x y)", binary},
    {"subtract subtract_", "elementwise_sub", "subtract(x y)", binary},
    {"multiply multiply_", "elementwise_mul", "multiply(x y)", binary},
    {"divide", "elementwise_div", "(x y)", divide},
    {"floor_divide", "elementwise_floordiv", "(x y)", binary},
    {"remainder", "elementwise_mod", "(x y)", binary},
    {"elementwise_pow", "=", "pow(x y)", binary},
    {"maximum", "elementwise_max", "(x y)", binary},
    {"minimum", "elementwise_min", "(x y)", binary},
    {"equal not_equal less_than less_equal greater_than greater_equal", "=", "(x y)", binary},
    {"logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "=", "(x y)"},
    {"atan2", "=", "(x:X1 y:X2)"},
    {"where", "=", "(condition x y)"},
    {"add_n", "sum", "(x)", add_n},
    {"matmul", "matmul_v2 matmul", "(x y; transpose_x:trans_x:transpose_X transpose_y:trans_y:transpose_Y)", matmul},
    {"bmm", "=", "matmul(x y)"},
    {"einsum", "=", "(operands)", einsum},
    {"", "mul", "(x y)", mul},

    // Activations.
    {"relu sigmoid silu mish softplus softmax log_softmax", "=", "(x)"},
    {"relu_", "", "relu(x)"},
    {"leaky_relu", "=", "(x; negative_slope:alpha)"},
    {"hardtanh", "brelu", "(x; low:t_min high:t_max)"},
    {"hardsigmoid", "hard_sigmoid", "(x)"},
    {"hardswish", "hard_swish", "(x)", hardswish},
    {"swish", "=", "(x)", swish},
    {"relu6", "=", "(x)", relu6},
    {"elu", "=", "(x)", elu},
    {"selu", "=", "(x)", selu},
    {"celu", "=", "(x)", celu},
    {"gelu", "=", "(x)", gelu},
    {"softsign", "=", "(x)", softsign},
    {"logsigmoid", "=", "(x)", log_sigmoid},
    {"hardshrink", "hard_shrink", "(x)", hardshrink},
    {"softshrink", "=", "(x; threshold:lambda)", softshrink},
    {"tanh_shrink", "=", "(x)", tanh_shrink},
    {"thresholded_relu", "=", "(x)", thresholded_relu},
    {"prelu", "=", "(x alpha)", prelu},

    // Reductions.
    {"sum", "reduce_sum", "(x axis:AxisTensor:dim; keepdim:keep_dim dtype:out_dtype)", reduce},
    {"mean", "reduce_mean", "(x axis:AxisTensor:dim; keepdim:keep_dim)", reduce},
    {"mean_all", "mean", "mean(x)", reduce},
    {"prod", "reduce_prod", "(x axis:AxisTensor:dim; keepdim:keep_dim)", reduce},
    {"max amax", "reduce_max reduce_amax", "max(x axis:AxisTensor:dim; keepdim:keep_dim)", reduce},
    {"min amin", "reduce_min reduce_amin", "min(x axis:AxisTensor:dim; keepdim:keep_dim)", reduce},
    {"all", "reduce_all", "(x axis:AxisTensor:dim; keepdim:keep_dim)", reduce},
    {"any", "reduce_any", "(x axis:AxisTensor:dim; keepdim:keep_dim)", reduce},
    {"argmax", "arg_max", "(x axis)", arg_extreme},
    {"argmin", "arg_min", "(x axis)", arg_extreme},
    {"cumsum", "=", "(x axis)", cumsum},
    {"cumprod", "=", "(x)", cumprod},
    {"logsumexp", "=", "(x)", logsumexp},
    {"p_norm", "=", "(x)", p_norm},
    {"frobenius_norm", "=", "(x axis:dim; keepdim:keep_dim)", frobenius_norm},
    {"topk", "top_k_v2 top_k", "(x k) Out Indices"},
    {"argsort", "=", "(x) Out Indices", argsort},

    // Shapes.
    {"reshape reshape_", "reshape2 reshape", "(x shape:ShapeTensor)", reshape},
    {"flatten", "flatten_contiguous_range", "(x)"},
    {"squeeze squeeze_", "squeeze2 squeeze", "(x axis:axes)", squeeze},
    {"unsqueeze unsqueeze_", "unsqueeze2 unsqueeze", "(x axis:AxesTensor:AxesTensorList:axes)", unsqueeze},
    {"transpose", "transpose2 transpose", "(x; perm:axis)"},
    {"expand", "expand_v2", "(x shape:Shape:expand_shapes_tensor)", expand},
    {"expand_as", "expand_as_v2", "(x y)", expand_as},
    {"tile", "=", "(x repeat_times:RepeatTimes:repeat_times_tensor)"},
    {"", "expand", "tile(x repeat_times:ExpandTimes:expand_times_tensor:expand_times)"},
    {"slice strided_slice", "=",
     "(input starts:StartsTensor:StartsTensorList ends:EndsTensor:EndsTensorList "
     "strides:StridesTensor:StridesTensorList)",
     slice},
    {"set_value set_value_", "", "(input starts ends steps)", set_value},
    {"set_value_with_tensor set_value_with_tensor_", "set_value",
     "(input value:ValueTensor starts:StartsTensorList ends:EndsTensorList steps:StepsTensorList)", set_value},
    {"concat", "=", "(x axis:AxisTensor)", concat},
    {"stack", "=", "(x) Y", stack},
    {"split", "=", "(x sections:SectionsTensorList axis:AxisTensor)", split},
    {"split_with_num", "", "(x axis)", split},
    {"unbind", "=", "(x)", unbind},
    {"unstack", "=", "(x) Y", unbind},
    {"flip", "=", "(x)"},
    {"roll", "=", "(x shifts:ShiftsTensor)", roll},
    {"tril triu", "tril_triu", "(x)", triangle},
    {"pad", "=", "(x pad_value)", pad},
    {"meshgrid", "=", "(x)", meshgrid},
    {"broadcast_tensors", "=", "(x)", broadcast_tensors},

    // Indexing.
    {"gather", "=", "(x index axis)", gather},
    {"gather_nd", "=", "(x index)"},
    {"index_select", "=", "(x index; axis:dim)"},
    {"index_sample", "=", "(x index)", index_sample},
    {"take_along_axis", "=", "(x:Input indices:Index; axis:Axis) Result"},
    {"scatter", "=", "(x index:Ids updates)", scatter},
    {"scatter_nd_add", "=", "(x index updates)"},
    {"index_put index_put_", "index_put", "(x indices value) out", index_put},
    {"masked_select", "=", "(x mask) Y", masked_select},
    {"masked_fill masked_fill_", "", "(x mask value)", masked_fill},
    {"put_along_axis", "=", "(x:Input indices:Index value; axis:Axis reduce:Reduce) Result", put_along_axis},
    {"repeat_interleave", "=", "(x; repeats:RepeatsTensor:Repeats axis:dim)", repeat_interleave},
    {"nonzero", "where_index", "(x:Condition)"},
    {"embedding", "lookup_table_v2", "(x:Ids weight:W)", embedding},
    {"one_hot", "one_hot_v2", "(x num_classes:depth_tensor:depth)"},

    // Arrays of tensors.
    {"create_array", "=", "()", new_array},
    {"array_length", "lod_array_length", "(array:X)", array_length},
    {"array_write_", "write_to_array", "(array x i)", array_write},
    {"array_read", "read_from_array", "(array:X i)", array_read},
    {"array_to_tensor", "tensor_array_to_tensor", "(array:X)", array_to_tensor},

    // Layers.
    {"conv2d depthwise_conv2d conv3d", "=", "(input filter bias) Output", conv},
    {"conv2d_transpose depthwise_conv2d_transpose conv3d_transpose", "=", "(input filter output_size bias) Output",
     conv_transpose},
    {"pool2d pool3d", "=", "(x kernel_size:ksize)", pool},
    {"max_pool2d_with_index max_pool3d_with_index", "=", "(x; kernel_size:ksize) Out Mask", max_pool_with_index},
    {"batch_norm batch_norm_ sync_batch_norm_", "batch_norm sync_batch_norm",
     "(x mean variance scale bias; data_format:data_layout) Y", batch_norm},
    {"layer_norm", "=", "(x scale bias) Y", layer_norm},
    {"group_norm instance_norm", "=", "(x scale bias; data_format:data_layout) Y", group_norm},
    {"dropout", "=", "(x seed p:dropout_prob; mode:dropout_implementation)", dropout},
    {"pad3d", "=", "(x paddings; pad_value:value)", pad3d},
    {"pixel_shuffle", "=", "(x)", pixel_shuffle},
    {"unfold", "=", "(x) Y", unfold},
    {"channel_shuffle", "=", "(x)", channel_shuffle},
    {"nearest_interp linear_interp bilinear_interp trilinear_interp bicubic_interp",
     "nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 bicubic_interp_v2 nearest_interp "
     "bilinear_interp",
     "(x OutSize SizeTensor scale; data_format:data_layout)", interpolate},
    {"grid_sample", "grid_sampler", "(x grid) Output", grid_sample},
    {"rnn", "=", "(input PreState WeightList SequenceLength) Out - State", rnn},
};

using Translations = std::map<std::string_view, Translation>;

Translations translations_of(ProgramFormat format) {
  Translations translations;
  for (const Row& row : kRows) {
    const bool uses_new_names = format == ProgramFormat::paddle_json || row.pdmodel == "=";
    Signature signature(row.signature);
    const bool is_named = !signature.ours.empty();
    for (const std::string_view name : words(uses_new_names ? row.json : row.pdmodel, ' ')) {
      if (!is_named) signature.ours = uses_new_names ? name : row.json;
      translations.emplace(name, Translation{signature, row.rule});
    }
  }
  return translations;
}

}  // namespace

const Translation* find_translation(ProgramFormat format, std::string_view type) {
  static const Translations json = translations_of(ProgramFormat::paddle_json);
  static const Translations pdmodel = translations_of(ProgramFormat::pdmodel);
  const Translations& translations = format == ProgramFormat::pdmodel ? pdmodel : json;
  const auto found = translations.find(type);
  return found != translations.end() ? &found->second : nullptr;
}

}  // namespace sampan::formats::paddle
