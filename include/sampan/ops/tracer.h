#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "sampan/core/symbols.h"
#include "sampan/ir/graph.h"
#include "sampan/ops/operator.h"

namespace sampan {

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

  // A program built by hand shows an unknown size as -1, and lets its builder read eager tensors. In a converted
  // function, such a size is a weak int, and such a read would freeze a value that may change.
  bool hand_built = false;

  static Tracer* active();
  // Returns the one that was active.
  static std::shared_ptr<Tracer> activate(std::shared_ptr<Tracer> tracer);
  // How the host language tells where its user's code is.
  static void set_location_source(ir::Location (*source)());
  static ir::Location location();

  // Each size that is not known becomes a new symbol. The tracer must be active, here and below.
  Tensor add_input(TensorMeta meta, bool stop_gradient);
  // The graph value for `tensor`: itself, or for a tensor with data, an argument added at its first use.
  Tensor stand_in(const Tensor& tensor);
  TensorList append(const ops::Operator& op, std::span<const ops::Argument> arguments, MetaList metas);

  Tensor number(Dim dim);
  Dim to_dim(const Tensor& weak_int);
  // The value to read for `tensor` now.
  ir::Value use(const Tensor& tensor);

  const std::vector<Input>& inputs() const { return inputs_; }
  const ir::Graph& graph() const { return graph_; }
  uint64_t write_count() const { return write_count_; }
  void note_write() { ++write_count_; }

  // Ends the trace, and breaks the cycles between the tracer and its tensors. Its values can be used no more.
  ir::Graph close();

 private:
  Tensor define(TensorMeta meta, bool carries_gradient);
  void name_unknown_sizes(const Tensor& tensor);
  void bind_symbol(Dim symbol, const Tensor& weak_int);
  ir::Operand operand(ir::ParameterType type, const ops::Argument& argument);
  ir::Size size_operand(Dim dim);

  ir::Graph graph_;
  SymbolTable symbols_;
  std::vector<bool> carries_gradient_;  // by value
  std::vector<Input> inputs_;
  std::unordered_map<const TensorImpl*, size_t> captured_;
  std::unordered_map<int64_t, Tensor> symbol_values_;
  std::unordered_map<int32_t, Dim> value_symbols_;
  uint64_t write_count_ = 0;
};

// Ends the trace of a tracer that no longer has an owner.
struct TracerOwner {
  TracerOwner() = default;
  TracerOwner(const TracerOwner&) = delete;
  TracerOwner& operator=(const TracerOwner&) = delete;
  ~TracerOwner() { tracer->close(); }

  const std::shared_ptr<Tracer> tracer = std::make_shared<Tracer>();
};

}  // namespace sampan
