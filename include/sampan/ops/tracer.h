#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "sampan/core/symbols.h"
#include "sampan/ir/graph.h"
#include "sampan/ops/operator.h"

namespace sampan {

// A region of a graph under construction. It can be added to after its node is made, which is how a gradient has its
// forward region keep a value.
struct TraceBlock {
  // A tensor of an enclosing block as it was before this one changed it, or after `swap_changes`, the reverse.
  struct Change {
    Tensor tensor;
    TensorMeta meta;
    int32_t value;
    GradEdge edge;
    bool stop_gradient;
  };
  // Each block has a tape of its own, on which a leaf stands for an edge of the enclosing one.
  struct Capture {
    GradEdge outer;
    GradEdge inner;
  };

  // A tensor of an enclosing block whose value a write here may have made stale.
  struct Loss {
    Tensor tensor;
    ir::Value value;
  };

  TraceBlock* parent = nullptr;
  int depth = 0;
  ir::Region region;
  std::map<size_t, std::vector<TraceBlock*>> children;  // the regions of the node at each position
  std::unordered_map<int64_t, Tensor> symbols;          // the weak int that is each symbol here
  std::vector<Change> changes;
  std::vector<Capture> captures;
  std::map<std::pair<const GradNode*, uint32_t>, size_t> capture_numbers;
  std::vector<Loss> lost;

  // A gradient's block may use the values of its forward block: `fetch` emits what brings one here.
  TraceBlock* forward = nullptr;
  std::function<Tensor(const Tensor&)> fetch;
};

// Builds a graph from the operators that its thread calls while it is active.
//
// The graph also says where gradients stop: a value that is used without them passes through `detach` first.
class Tracer : public std::enable_shared_from_this<Tracer> {
 public:
  // What a tensor's `value` becomes when a write leaves it unknown.
  static constexpr int32_t kLostValue = -2;

  // An argument of the graph.
  struct Input {
    Tensor outside;                  // the tensor with data that it was captured from, if it was
    Tensor stand_in;                 // as the traced code has left it
    std::shared_ptr<ViewBase> cell;  // the stand-in, or what it was before its shape or dtype was changed in place
    ir::Value value;
    bool stop_gradient;
  };

  // Makes a tracer, or none, this thread's active one for the length of a scope.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<Tracer> tracer) : outer_(activate(std::move(tracer))) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { activate(std::move(outer_)); }

   private:
    std::shared_ptr<Tracer> outer_;
  };

  // Sends new nodes to a block, for the length of a scope.
  class BlockScope {
   public:
    BlockScope(Tracer& tracer, TraceBlock& block) : tracer_(tracer), outer_(tracer.switch_to(&block)) {}
    BlockScope(const BlockScope&) = delete;
    BlockScope& operator=(const BlockScope&) = delete;
    ~BlockScope() { tracer_.switch_to(outer_); }

   private:
    Tracer& tracer_;
    TraceBlock* outer_;
  };

  // Gives new nodes a location other than the caller's, for the length of a scope.
  class LocationScope {
   public:
    explicit LocationScope(const ir::Location& location);
    LocationScope(const LocationScope&) = delete;
    LocationScope& operator=(const LocationScope&) = delete;
    ~LocationScope();

   private:
    const ir::Location* outer_;
  };

  Tracer();

  // A program built by hand shows an unknown size as -1, and lets its builder read eager tensors. In a converted
  // function, such a size is a weak int, and such a read would freeze a value that may change.
  bool hand_built = false;

  static Tracer* active();
  // Returns the one that was active.
  static std::shared_ptr<Tracer> activate(std::shared_ptr<Tracer> tracer);
  // How the host language tells where its user's code is.
  static void set_location_source(ir::Location (*source)());
  static ir::Location location();

  // Arguments. The tracer must be active, for these and for all that adds to the graph.

  // Each size that is not known becomes a new symbol.
  Tensor add_input(TensorMeta meta, bool stop_gradient);
  // One whose shape is known to be that of `value`, symbols and all.
  Tensor add_input_like(const Tensor& value);
  // One that is given tensors such as `example`, with the sizes of `shape`.
  Tensor add_input_for(const Tensor& example, Shape shape);
  // The argument for a tensor with data, added at its first use.
  Tensor stand_in(const Tensor& outside);
  const std::vector<Input>& inputs() const { return inputs_; }
  bool is_input(const Tensor& cell) const;

  // Values.

  TensorList append(const ops::Operator& op, std::span<const ops::Argument> arguments, MetaList metas);
  // A value with no node yet. Call `name_sizes` once it has one, or is a block's argument.
  Tensor define(TensorMeta meta, bool carries_gradient);
  void name_sizes(const Tensor& tensor, bool all = false);
  // The value to read for a tensor that `ops::current` gave.
  ir::Value use(const Tensor& tensor);
  Tensor number(Dim dim);
  Dim to_dim(const Tensor& weak_int);

  // Blocks.

  TraceBlock& block() { return *current_; }
  TraceBlock& body() { return blocks_[1]; }
  // Comes before all else, and can be added to at any time.
  TraceBlock& prologue() { return blocks_[0]; }
  TraceBlock& add_block();
  TraceBlock* switch_to(TraceBlock* block) { return std::exchange(current_, block); }
  TraceBlock& block_of(const Tensor& tensor) { return *value_blocks_[tensor.impl().value]; }
  // `tensor`, or if it belongs to a forward block, the same fetched into its gradient's block.
  Tensor visible(const Tensor& tensor);
  // The edge, on the current block's tape, that stands for `edge` of `tensor`.
  GradEdge local_edge(const Tensor& tensor, GradEdge edge);
  ir::Region assemble(const TraceBlock& block) const;

  // Writes.

  uint64_t write_count() const { return write_count_; }
  void note_write() { ++write_count_; }
  // Call before giving a tensor another value, so that the block can undo it.
  void note_change(const Tensor& tensor);
  // Undoes the changes that a block made to outer tensors, or makes them again.
  void swap_changes(TraceBlock& block);
  // Declares that two tensors share memory in some runs only, so that a write to one leaves the other unknown.
  void may_alias(const Tensor& a, const Tensor& b);
  // Whether two tensors that are no views are one, or were declared so.
  bool may_share(const Tensor& a, const Tensor& b) const;
  void lose_aliases(const Tensor& root);
  void lose(const Tensor& root);
  // For a block that is thrown away.
  void forget_losses(const TraceBlock& block);

  // The graph so far, with these results.
  ir::Graph graph(const TensorList& results);
  // Breaks the cycles between the tracer and its tensors. Its values can be used no more.
  void close();

 private:
  Tensor declare_input(TensorMeta meta, bool stop_gradient);
  const Tensor* find_symbol(Dim symbol, bool through_forward) const;
  void bind_symbol(Dim symbol, const Tensor& weak_int);
  bool encloses(const TraceBlock& block) const;
  GradEdge capture(TraceBlock& block, const TraceBlock& home, GradEdge edge);
  ir::Operand operand(ir::ParameterType type, const ops::Argument& argument);
  ir::Size size_operand(Dim dim);

  std::deque<TraceBlock> blocks_;
  TraceBlock* current_;
  SymbolTable symbols_;
  std::vector<TensorMeta> types_;  // this and the next two, by value
  std::vector<bool> carries_gradient_;
  std::vector<TraceBlock*> value_blocks_;
  std::unordered_map<int32_t, Dim> value_symbols_;
  std::vector<Input> inputs_;
  std::unordered_map<const TensorImpl*, size_t> captured_;
  std::unordered_map<const TensorImpl*, std::vector<Tensor>> aliases_;
  uint64_t write_count_ = 0;
};

// Closes a tracer at the end of its owner's life.
struct TracerOwner {
  TracerOwner() = default;
  TracerOwner(const TracerOwner&) = delete;
  TracerOwner& operator=(const TracerOwner&) = delete;
  ~TracerOwner() { tracer->close(); }

  const std::shared_ptr<Tracer> tracer = std::make_shared<Tracer>();
};

}  // namespace sampan
