#pragma once

// Graph-to-graph rewrites. Each keeps the graph's arguments, the numbers of its values and what it computes.

#include <span>

#include "sampan/ir/graph.h"

namespace sampan::passes {

// Drops the nodes, branch results and loop values that neither a result nor an effect depends on.
void remove_dead_code(ir::Graph& graph);

// Computes equal nodes once.
void merge_common_nodes(ir::Graph& graph);

// Turns a branch that only picks among numbers, as that of a `break` does, into `where`, which cuts no plan.
void select_numbers(ir::Graph& graph);

// Moves out of each loop what is the same in all its passes.
void hoist_invariants(ir::Graph& graph);

// Drops `detach`, after which the graph can be run but no longer differentiated.
void remove_detach(ir::Graph& graph);

// For a graph that is linear in the arguments `present` and `absent`, where the latter are zero: leaves out the terms
// of sums that they alone feed. Returns which results are zero for that reason.
std::vector<bool> drop_zero_terms(ir::Graph& graph, std::span<const ir::Value> present,
                                  std::span<const ir::Value> absent);

// Runs chains of elementwise operators as one, or as the epilogue of the packed product that they follow. The graph can
// then only be run. It takes float32, and for a GPU halves too.
void fuse_elementwise(ir::Graph& graph, DeviceType device);

// Makes one `attention` of the products, factors, mask and softmax that spell it out. That changes how it is rounded.
void gather_attention(ir::Graph& graph);

// Has a packed pointwise convolution compute its own input a part at a time, where that is a depthwise convolution or
// a product with a factor for each image and channel. It follows `fuse_elementwise`.
void feed_pointwise(ir::Graph& graph);

// The next six are for graphs that are run many times with the same `weights`, which are among their arguments. They
// move work onto values that depend on those alone, and change how results are rounded.

// Folds batch norms, and factors and shifts for each channel, into the convolution or product before them.
void fold_into_weights(ir::Graph& graph, std::span<const ir::Value> weights);

// Uses that a pointwise convolution is linear: two in a row become one, and an average over its result is taken of its
// input instead, each where that is less work.
void shorten_pointwise(ir::Graph& graph, std::span<const ir::Value> weights);

// Keeps images channels-last, from a convolution on for as long as the operators allow. For a GPU it needs no
// weights, and the graph can still be differentiated.
void move_channels_last(ir::Graph& graph, std::span<const ir::Value> weights, DeviceType device);

// What the operands of float32 products may be rounded to, on a processor where that is faster. Sums stay float32.
enum class Rounding : uint8_t { none, bfloat16 };

// Has convolutions and products read weights that are laid out for their kernels. The graph can then only be run.
void pack_weights(ir::Graph& graph, std::span<const ir::Value> weights, bool winograd,
                  Rounding rounding = Rounding::none);

// For a GPU, in its place: has convolutions and products take the sum that follows them.
void attach_epilogues(ir::Graph& graph, std::span<const ir::Value> weights);

// Has float32 convolutions, products and attention run in `half`, and the simple steps between them. The
// graph's own arguments and results keep their dtypes.
void narrow_products(ir::Graph& graph, std::span<const ir::Value> weights, DType half);

// Takes out what depends on the weights alone, as a graph of them. Its results become further arguments of `graph`.
ir::Graph split_preparation(ir::Graph& graph, std::span<const ir::Value> weights);

// False if SAMPAN_PASSES leaves this out.
bool is_switched_on(std::string_view name);

// The passes that every graph goes through before it runs, in order. Returns the preparation, which may have no
// results.
ir::Graph prepare_to_run(ir::Graph& graph, std::span<const ir::Value> weights, DeviceType device = DeviceType::cpu,
                         Rounding rounding = Rounding::none);

}  // namespace sampan::passes
