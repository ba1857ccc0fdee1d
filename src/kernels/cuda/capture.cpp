// CUDA graphs.

#include <exception>
#include <mutex>
#include <vector>

#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/streams.h"

namespace sampan::cuda {
namespace {

// No `Error`, so that nothing on the way out takes it for the operator's fault.
struct CaptureRefused : std::exception {};

class GraphRecording final : public gpu::Recording {
 public:
  explicit GraphRecording(int card) : pool_(card) {}
  GraphRecording(const GraphRecording&) = delete;
  GraphRecording& operator=(const GraphRecording&) = delete;
  // The driver lets a launch that is under way finish.
  ~GraphRecording() override {
    if (executable_ != nullptr && is_usable_in_this_process()) cuGraphExecDestroy(executable_);
  }

  bool capture(CUstream stream, FunctionRef<void()> work) {
    // The relaxed mode allows allocating, and leaves the calls of other threads alone.
    check_driver(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "begin a graph");
    capturing_stream() = stream;
    bool is_whole = true;
    try {
      work();
    } catch (...) {
      is_whole = false;  // a real error comes again when the work is run plainly
    }
    capturing_stream() = nullptr;
    fault_ = take_captured_fault();
    pool_.close();
    use_card(pool_.card);
    CUgraph graph = nullptr;
    is_whole = cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS && is_whole;
    is_whole = is_whole && cuGraphInstantiateWithFlags(&executable_, graph, 0) == CUDA_SUCCESS;
    if (graph != nullptr) cuGraphDestroy(graph);
    return is_whole;
  }

  void replay() override {
    const Card& card = use_card(pool_.card);
    check_driver(cuGraphLaunch(executable_, card.stream()), "launch a graph");
    if (fault_.defined()) pass_on_fault(fault_);
  }

 private:
  PrivatePool pool_;
  Tensor fault_;
  CUgraphExec executable_ = nullptr;
};

// The default stream cannot be captured, and another's may be in use by other threads.
class SpareStream {
 public:
  explicit SpareStream(const Card& card) : card_(card.index) {
    const std::lock_guard lock(mutex);
    if (spare[card_].empty()) {
      check_driver(cuStreamCreateWithPriority(&stream_, CU_STREAM_NON_BLOCKING, 0), "make a stream");
    } else {
      stream_ = spare[card_].back();
      spare[card_].pop_back();
    }
  }
  SpareStream(const SpareStream&) = delete;
  SpareStream& operator=(const SpareStream&) = delete;
  ~SpareStream() {
    const std::lock_guard lock(mutex);
    spare[card_].push_back(stream_);
  }

  CUstream get() const { return stream_; }

 private:
  static inline std::mutex mutex;
  static inline std::vector<CUstream> spare[kMaxCards];

  int card_;
  CUstream stream_ = nullptr;
};

}  // namespace

bool is_capturing() { return capturing_stream() != nullptr; }

}  // namespace sampan::cuda

namespace sampan::gpu {

void refuse_capture() {
  if (cuda::is_capturing()) throw cuda::CaptureRefused{};
}

std::unique_ptr<Recording> capture(int card, FunctionRef<void()> work) {
  cuda::refuse_capture();
  const cuda::SpareStream stream(cuda::use_card(card));
  const std::shared_lock capturing(cuda::capture_mutex(card));
  auto recording = std::make_unique<cuda::GraphRecording>(card);
  return recording->capture(stream.get(), work) ? std::move(recording) : nullptr;
}

}  // namespace sampan::gpu
