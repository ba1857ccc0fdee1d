#include "runtime/gpu/gpu_segment.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ops/kernel_watch.h"
#include "ops/on_gpu.h"
#include "runtime/gpu/stretch.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"
#include "sampan/ops/execution.h"

namespace sampan::runtime {
namespace {

using Kind = PlacedNode::Kind;

constexpr size_t kVariantsPerSegment = 8;
constexpr size_t kAllowancesPerCard = 32;
constexpr int64_t kSteadyRuns = 8;

bool replays_are_allowed() {
  const char* const setting = std::getenv("SAMPAN_CUDA_GRAPHS");
  return setting == nullptr || std::string_view(setting) != "0";
}

const gpu::Stream* stream_of(Device device) { return is_gpu(device) ? &gpu::current_stream(device.index) : nullptr; }

// The memory on a card that these values hold, and nothing else does.
int64_t own_bytes(std::span<const ir::Value> values, Frame& frame) {
  int64_t bytes = 0;
  for (const ir::Value value : values) {
    const Tensor& tensor = frame[value];
    if (!tensor.defined() || !is_gpu(tensor.device()) || tensor.storage().use_count() != 1) continue;
    bytes += static_cast<int64_t>(tensor.storage()->bytes());
  }
  return bytes;
}

// For a node that has just run. `known` has the values that are the same in every run.
Kind kind_of(const ir::Node& node, Frame& frame, Device device, const std::unordered_set<ir::Value>& known) {
  if (node.op->name == "constant" || node.op->name == "dim_size") return Kind::known;
  bool reads_only_known = !node.op->has_effects;
  bool reads_only_host = true;
  bool is_on_card = !node.op->has_effects;
  ir::for_each_use(node, [&](ir::Value use) {
    const Device place = frame[use].device();
    reads_only_known = reads_only_known && known.contains(use);
    reads_only_host = reads_only_host && !is_gpu(place);
    is_on_card = is_on_card && (!is_gpu(place) || place == device);
  });
  const auto all_results_on = [&](Device place) {
    return std::ranges::all_of(node.results, [&](ir::Value result) { return frame[result].device() == place; });
  };
  if (reads_only_host && all_results_on({})) return reads_only_known ? Kind::known : Kind::host;
  if (takes_any_index(node) && !known.contains(std::get<ir::Value>(node.operands.back()))) return Kind::barrier;
  return is_on_card && is_gpu(device) && all_results_on(device) ? Kind::card : Kind::barrier;
}

}  // namespace

// The segment for one set of input shapes and places, on one stream.
class GpuSegment::Variant {
 public:
  enum class Room : uint8_t { none, in_allowance, any };

  Variant(const GpuSegment& owner, Frame& frame, Device device)
      : segment_(owner.segment_), device_(device), stream_(stream_of(device)), replays_(replays_are_allowed()) {
    for (const ir::Value input : segment_.inputs) {
      const Tensor& given = frame[input];
      const bool is_keyed = segment_.keyed[inputs_.size()];
      inputs_.push_back({given.meta(), given.strides(), given.device(), is_keyed ? bits_of(given) : ""});
    }
    for (const ir::Node& node : segment_.nodes) nodes_.push_back({&node, owner.dying_[nodes_.size()]});
  }

  bool fits(Frame& frame, Device device) const {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Tensor& given = frame[segment_.inputs[i]];
      const Key& key = inputs_[i];
      if (given.meta() != key.meta || given.strides() != key.strides || given.device() != key.device) return false;
      if (segment_.keyed[i] && bits_of(given) != key.number) return false;
    }
    return device == device_ && stream_of(device) == stream_;
  }

  bool has_stretches() const { return !stretches_.empty(); }
  bool has_lost_recording() const { return std::ranges::any_of(stretches_, &Stretch::has_lost_recording); }
  Room room() const { return room_; }
  int64_t peak_bytes() const { return peak_bytes_; }
  Device device() const { return device_; }

  void set_room(Room room) {
    room_ = room;
    if (room == Room::none) std::ranges::for_each(stretches_, &Stretch::drop_recording);
  }

  void run(Frame& frame, const Context& context) {
    if (!has_run_) return run_first(frame, context);
    if (!replays_ || room_ == Room::none || ops::kernels_are_watched()) return run_plainly(nodes_, frame, context);
    const PlacedNode* next = nodes_.data();
    for (auto stretch = stretches_.begin(); stretch != stretches_.end();) {
      const std::span<PlacedNode> nodes = stretch->nodes();
      run_plainly({next, nodes.data()}, frame, context);
      next = nodes.data() + nodes.size();
      if (stretch->run(frame, context)) {
        ++stretch;
      } else {
        stretch = stretches_.erase(stretch);
        add_stretches(nodes, stretch);
      }
    }
    run_plainly({next, nodes_.data() + nodes_.size()}, frame, context);
  }

 private:
  struct Key {
    TensorMeta meta;
    IntList strides;
    Device device;
    std::string number;  // where sizes depend on it
  };

  static std::string bits_of(const Tensor& number) {
    return {reinterpret_cast<const char*>(number.bytes()), static_cast<size_t>(number.nbytes())};
  }

  static void run_plainly(std::span<const PlacedNode> nodes, Frame& frame, const Context& context) {
    for (const PlacedNode& placed : nodes) {
      placed.run(frame, context);
      placed.release(frame);
    }
  }

  void run_first(Frame& frame, const Context& context) {
    std::unordered_set<ir::Value> known;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (segment_.keyed[i]) known.insert(segment_.inputs[i]);
    }
    int64_t live_bytes = 0;
    for (PlacedNode& placed : nodes_) {
      const int64_t fallbacks = ops::fallbacks_of_thread();
      placed.run(frame, context);
      live_bytes += own_bytes(placed.node->results, frame);
      peak_bytes_ = std::max(peak_bytes_, live_bytes);
      if (ops::fallbacks_of_thread() == fallbacks) placed.kind = kind_of(*placed.node, frame, device_, known);
      if (placed.kind == Kind::known) {
        known.insert(placed.node->results.begin(), placed.node->results.end());
        for (const ir::Value result : placed.node->results) placed.known.push_back(frame[result]);
      }
      for (const ir::Value& value : placed.dying) {
        live_bytes -= own_bytes({&value, 1}, frame);
        frame[value] = {};
      }
    }
    add_stretches(nodes_, stretches_.end());
    has_run_ = true;
  }

  // One for each run of nodes between barriers that has work for the card.
  void add_stretches(std::span<PlacedNode> nodes, std::list<Stretch>::iterator position) {
    for (auto begin = nodes.begin(); begin != nodes.end();) {
      const auto end = std::ranges::find(begin, nodes.end(), Kind::barrier, &PlacedNode::kind);
      if (std::ranges::count(begin, end, Kind::card, &PlacedNode::kind) > 1) {
        stretches_.emplace(position, std::span(begin, end));
      }
      begin = end == nodes.end() ? end : end + 1;
    }
  }

  const Segment& segment_;
  const Device device_;
  const gpu::Stream* const stream_;
  const bool replays_;
  std::vector<Key> inputs_;
  std::vector<PlacedNode> nodes_;
  std::list<Stretch> stretches_;
  bool has_run_ = false;
  int64_t peak_bytes_ = 0;  // in its first run, which is about what its recordings keep
  Room room_ = Room::none;
};

bool involves_gpu(const Segment& segment, Frame& frame, const Context& context) {
  return is_gpu(context.device) ||
         std::ranges::any_of(segment.inputs, [&](ir::Value input) { return is_gpu(frame[input].device()); });
}

GpuSegment::GpuSegment(const Segment& segment) : segment_(segment), dying_(segment.nodes.size()) {
  std::unordered_map<ir::Value, size_t> last_use;
  for (size_t i = 0; i < segment.nodes.size(); ++i) {
    ir::for_each_use(segment.nodes[i], [&](ir::Value use) { last_use[use] = i; });
    for (const ir::Value result : segment.nodes[i].results) last_use[result] = i;
  }
  for (const ir::Value input : segment.inputs) last_use.erase(input);
  for (const ir::Value output : segment.outputs) last_use.erase(output);
  for (const auto& [value, node] : last_use) dying_[node].push_back(value);
}

GpuSegment::~GpuSegment() = default;

void GpuSegment::find_room(Variant& variant) {
  using enum Variant::Room;
  // Most likely the card was full, and would be so again as soon as other shapes came.
  if (variant.room() == any && variant.has_lost_recording()) variant.set_room(none);
  if (variant.room() != none) return;
  int64_t bytes = variant.peak_bytes();
  Variant* exempt = nullptr;
  for (const std::unique_ptr<Variant>& other : variants_) {
    if (other->device() != variant.device()) continue;
    if (other->room() == in_allowance) bytes += other->peak_bytes();
    if (other->room() == any) exempt = other.get();
  }
  if (std::cmp_less_equal(bytes, gpu::properties(variant.device().index).total_bytes / kAllowancesPerCard)) {
    variant.set_room(in_allowance);
  } else if (variants_.size() == 1 || runs_in_a_row_ >= kSteadyRuns) {
    if (exempt != nullptr) exempt->set_room(none);
    variant.set_room(any);
  }
}

void GpuSegment::run(Frame& frame, const Context& context) {
  auto found =
      std::ranges::find_if(variants_, [&](const auto& variant) { return variant->fits(frame, context.device); });
  runs_in_a_row_ = found == variants_.begin() ? runs_in_a_row_ + 1 : 1;
  if (found == variants_.end()) {
    if (variants_.size() == kVariantsPerSegment) variants_.pop_back();
    found = variants_.insert(variants_.end(), std::make_unique<Variant>(*this, frame, context.device));
  }
  std::rotate(variants_.begin(), found, found + 1);
  if (variants_.front()->has_stretches()) find_room(*variants_.front());
  const ops::LongWork work;
  variants_.front()->run(frame, context);
}

}  // namespace sampan::runtime
