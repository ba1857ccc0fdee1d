#pragma once

// All that the other layers ask of a GPU; src/kernels/cuda defines it. Work is queued on the calling thread's current
// stream of a card, and only what says so waits for it. Whatever needs a card raises if there is none.

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sampan/core/allocator.h"
#include "sampan/core/function_ref.h"
#include "sampan/core/tensor.h"

namespace sampan::gpu {

class Event;
class Stream;

// Cards.

// Zero where the driver is missing or cannot start.
int card_count();
// Raises, saying what is missing, unless this process can use the card.
void require_card(int card);
// Why the libraries that kernels need cannot all be loaded; empty if they can.
std::string missing_libraries();
// As in 91200 for 9.12.0.
int64_t cudnn_version();
// Folders of Python packages, in which to look for NVIDIA's wheels.
void set_package_folders(std::vector<std::string> folders);

struct CardProperties {
  std::string name;
  int major = 0;  // the compute capability
  int minor = 0;
  int multiprocessors = 0;
  size_t total_bytes = 0;
};
const CardProperties& properties(int card);
// Waits for all streams of the card.
void synchronize(int card);

// Memory.

Allocator& allocator(int card);
struct MemoryStatistics {
  size_t allocated = 0;
  size_t peak_allocated = 0;
  size_t reserved = 0;  // with the cache
  size_t peak_reserved = 0;
};
MemoryStatistics memory_statistics(int card);
void reset_peak_allocated(int card);
void reset_peak_reserved(int card);
// What the driver has left, for all processes.
size_t free_bytes(int card);

// A block that is freed is used again only once each stream that it was used on has got that far. Kernels and copies
// call this themselves.
void note_use(const void* address, const Stream& stream);
// Makes `stream`, the block's own, wait for the other streams that have used it so far.
void wait_for_other_uses(const void* block, const Stream& stream);

// Holds a cache until `forget`, or until a card runs out of memory or its allocator is trimmed.
void keep_while_memory_lasts(std::shared_ptr<void> cache);
void forget(const void* cache);
void forget_all();

// Page-locked host memory, which cards copy to and from at full speed.
std::shared_ptr<void> allocate_pinned(size_t bytes);
bool is_pinned(const void* address);

// At least one side is a card. Host memory may be read or reused as soon as this returns.
void copy_bytes(void* target, Device target_device, const void* source, Device source_device, size_t bytes);

// Kernels.

using Argument = std::variant<Tensor, TensorList, Dim, Shape, bool, int64_t, double, DType, IntList, std::string>;

// A call of an operator, already checked by its shape function. src/kernels/cuda/kernel_table.h says what it holds.
struct KernelCall {
  std::string_view name;
  Device device;
  std::span<const Argument> arguments;
  TensorList& outputs;
};
// False, with nothing written, if the operator has no kernel or that declines the call.
bool run_kernel(const KernelCall& call);
bool has_kernel(std::string_view name);

// How kernels may compute. Paddle's flags set these.
struct Settings {
  // TF32 rounds the factors of a float32 product to ten bits.
  bool products_use_tf32;
  bool convolutions_use_tf32;
  bool deterministic;
  // Whether a new shape may cost time, to find or compile the fastest kernel for it.
  bool tunes_each_shape;
  int64_t convolution_workspace_bytes;
};
void apply(const Settings& settings);

// Streams and events.

class Stream {
 public:
  virtual ~Stream() = default;
  virtual int card() const = 0;
  // The driver's CUstream; zero for the default stream.
  virtual uintptr_t handle() const = 0;
  virtual bool is_done() const = 0;
  virtual void synchronize() const = 0;
  // Later work on this stream waits for what the event has recorded.
  virtual void wait(const Event& event) const = 0;
};
// Streams last as long as the process, and are handed out in turn from a pool.
Stream& take_stream(int card, bool high_priority);
// For a CUstream that someone else made and keeps alive.
Stream& foreign_stream(int card, uintptr_t handle);
Stream& default_stream(int card);
Stream& current_stream(int card);
void set_current_stream(Stream& stream);

class Event {
 public:
  virtual ~Event() = default;
  virtual void record(const Stream& stream) = 0;
  virtual bool is_done() const = 0;
  virtual void synchronize() const = 0;
  virtual double milliseconds_until(const Event& end) const = 0;
};
std::unique_ptr<Event> make_event(int card, bool timing = false, bool blocking = false);

// Graphs.

// Queued work that can be queued again at once. It reads and writes the addresses that it did when it was captured.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};
// Records what `work` queues on the card, and runs none of it. Null if it does what a recording cannot hold, such as
// a copy from or to the host.
std::unique_ptr<Recording> capture(int card, FunctionRef<void()> work);
// Ends this thread's capture, if there is one, by throwing.
void refuse_capture();

}  // namespace sampan::gpu
