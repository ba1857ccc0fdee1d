#pragma once

// Consecutive nodes whose work on a card is recorded once and then replayed.
//
// A recording has addresses and numbers built in, so each run first checks that they still hold. An input that keeps
// moving or changing, such as a batch or a random key, is instead copied to a place that the recording owns. A result
// is lent to the caller if the caller lets go of it before the next run, as happens with what a gradient saves, and is
// copied out otherwise.

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/plan.h"

namespace sampan::runtime {

// A node, as one set of input shapes finds it.
struct PlacedNode {
  enum class Kind : uint8_t {
    known,    // its results follow from shapes and constants, and are kept
    host,     // it reads and makes only what is on the host
    card,     // it only queues work on the graph's card
    barrier,  // it is neither, or cannot be recorded
  };

  const ir::Node* node;
  std::span<const ir::Value> dying;
  Kind kind = Kind::barrier;
  TensorList known;

  // Puts its results in the frame.
  void run(Frame& frame, const Context& context) const;
  void release(Frame& frame) const;
};

// How many recordings this thread has replayed, ever. Nothing else shows that a card has refused to record.
int64_t replays_of_thread();

class Stretch {
 public:
  explicit Stretch(std::span<PlacedNode> nodes);
  Stretch(const Stretch&) = delete;
  Stretch& operator=(const Stretch&) = delete;
  ~Stretch();

  std::span<PlacedNode> nodes() const { return nodes_; }

  // Returns false if one of its nodes has turned out to be a barrier, and is now marked so. It has run all the same.
  bool run(Frame& frame, const Context& context);
  // Results that it has lent stay with their holders.
  void drop_recording();
  bool has_lost_recording() const { return was_replayed_ && recorded_.expired(); }

 private:
  struct Recorded;
  using Replacements = std::unordered_map<const TensorImpl*, Tensor>;

  // How something has behaved from run to run.
  struct History {
    int calm = 0;       // for how many runs it has not changed
    int surprises = 0;  // how many recordings it has made useless

    void note(bool has_changed) { calm = has_changed ? 0 : std::min(calm + 1, 1 << 20); }
    // Trust comes back ever more slowly. It must come back: a gradient's inputs all move whenever the forward pass is
    // recorded again.
    bool is_reliable(int runs = 1) const { return calm >= (surprises < 2 ? runs : 4 << std::min(surprises, 20)); }
  };
  struct Input {
    ir::Value value;
    bool may_be_built_in = true;
    History history;
    const std::byte* address = nullptr;  // on a card
    IntList strides;
    std::string bytes;  // on the host
  };
  struct Output {
    ir::Value value;
    History history;
    std::weak_ptr<Storage> last;
  };

  void find_host_operands(Frame& frame);
  void observe(Frame& frame);
  bool still_holds(const Recorded& recorded);
  bool is_worth_recording(Frame& frame) const;
  std::shared_ptr<Recorded> record(Frame& frame, const Context& context, bool& found_barrier);
  void queue_nodes(Frame& frame, const Context& context, const Replacements& replacements, PlacedNode*& current) const;
  void stage_inputs(Recorded& recorded, Frame& frame, Device device) const;
  void keep_outputs(Recorded& recorded, Frame& frame) const;
  void replay(Recorded& recorded, Frame& frame, Device device) const;

  std::span<PlacedNode> nodes_;
  int64_t card_nodes_ = 0;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::weak_ptr<Recorded> recorded_;  // it is dropped when a card runs out of memory
  bool was_replayed_ = false;
  int64_t runs_ = 0;
  int64_t recordings_ = 0;
};

}  // namespace sampan::runtime
