#include "kernels/cuda/streams.h"

#include <array>
#include <map>
#include <mutex>
#include <vector>

namespace sampan::cuda {
namespace {

constexpr size_t kPooledStreams = 32;

std::atomic<bool> several_streams{false};
thread_local std::array<gpu::Stream*, kMaxCards> chosen_streams{};

bool is_ready(CUresult result) {
  if (result == CUDA_ERROR_NOT_READY) return false;
  check_driver(result, "finish the card's work");
  return true;
}

class CudaEvent final : public gpu::Event {
 public:
  CudaEvent(int card, bool timing, bool blocking) : card_(card), timing_(timing) {
    use_card(card);
    const unsigned flags = (timing ? 0 : CU_EVENT_DISABLE_TIMING) | (blocking ? CU_EVENT_BLOCKING_SYNC : 0);
    check_driver(cuEventCreate(&handle_, flags), "make an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    if (is_usable_in_this_process()) cuEventDestroy_v2(handle_);
  }

  CUevent handle() const { return handle_; }

  void record(const gpu::Stream& stream) override {
    check(stream.card() == card_, "an event of gpu:{} cannot be recorded on a stream of gpu:{}.", card_, stream.card());
    use_card(card_);
    check_driver(cuEventRecord(handle_, handle_of(stream)), "record an event");
    is_recorded_ = true;
  }

  bool is_done() const override {
    use_card(card_);
    return is_ready(cuEventQuery(handle_));
  }

  void synchronize() const override {
    refuse_capture();
    const Card& card = use_card(card_);
    check_driver(cuEventSynchronize(handle_), "finish the card's work");
    raise_faults(card);
  }

  double milliseconds_until(const gpu::Event& other) const override {
    const auto& end = static_cast<const CudaEvent&>(other);
    check(timing_ && end.timing_, "both events must be made with enable_timing=True.");
    check(is_recorded_ && end.is_recorded_, "both events must have been recorded.");
    check(card_ == end.card_, "the events must be of one card, but are of gpu:{} and gpu:{}.", card_, end.card_);
    synchronize();
    end.synchronize();
    float milliseconds = 0;
    check_driver(cuEventElapsedTime_v2(&milliseconds, handle_, end.handle_), "time the events");
    return milliseconds;
  }

 private:
  int card_;
  bool timing_;
  bool is_recorded_ = false;
  CUevent handle_ = nullptr;
};

class CudaStream final : public gpu::Stream {
 public:
  CudaStream(int card, uintptr_t handle) : card_(card), handle_(handle) {}

  int card() const override { return card_; }
  uintptr_t handle() const override { return handle_; }

  bool is_done() const override {
    use_card(card_);
    return is_ready(cuStreamQuery(handle_of(*this)));
  }

  void synchronize() const override {
    refuse_capture();
    const Card& card = use_card(card_);
    check_driver(cuStreamSynchronize(handle_of(*this)), "finish the card's work");
    raise_faults(card);
  }

  void wait(const gpu::Event& event) const override {
    use_card(card_);
    check_driver(cuStreamWaitEvent(handle_of(*this), static_cast<const CudaEvent&>(event).handle(), 0),
                 "wait for an event");
  }

 private:
  int card_;
  uintptr_t handle_;
};

struct CardStreams {
  struct Pool {
    std::vector<gpu::Stream*> streams;
    size_t taken = 0;
  };

  gpu::Stream& known(int card, uintptr_t handle) { return by_handle.try_emplace(handle, card, handle).first->second; }

  std::mutex mutex;
  std::map<uintptr_t, CudaStream> by_handle;
  std::array<Pool, 2> pools;  // by priority
};

CardStreams& streams_of(int card) {
  static auto* const all = new std::array<CardStreams, kMaxCards>;  // tensors may outlive static objects
  gpu::require_card(card);
  return (*all)[card];
}

}  // namespace

CUstream& capturing_stream() {
  thread_local CUstream stream = nullptr;
  return stream;
}

CUstream Card::stream() const { return is_capturing() ? capturing_stream() : handle_of(gpu::current_stream(index)); }

bool has_several_streams() { return several_streams.load(std::memory_order_relaxed); }

void order_streams(const gpu::Stream& first, const gpu::Stream& waiting) {
  CudaEvent event(first.card(), false, false);
  event.record(first);
  waiting.wait(event);
}

}  // namespace sampan::cuda

namespace sampan::gpu {

Stream& take_stream(int card, bool high_priority) {
  cuda::CardStreams& streams = cuda::streams_of(card);
  const std::lock_guard lock(streams.mutex);
  cuda::several_streams = true;
  auto& [pool, taken] = streams.pools[high_priority ? 1 : 0];
  if (pool.size() < cuda::kPooledStreams) {
    cuda::use_card(card);
    int least = 0;
    int greatest = 0;
    cuda::check_driver(cuda::cuCtxGetStreamPriorityRange(&least, &greatest), "make a stream");
    cuda::CUstream handle = nullptr;
    cuda::check_driver(
        cuda::cuStreamCreateWithPriority(&handle, cuda::CU_STREAM_NON_BLOCKING, high_priority ? greatest : least),
        "make a stream");
    pool.push_back(&streams.known(card, reinterpret_cast<uintptr_t>(handle)));
  }
  return *pool[taken++ % cuda::kPooledStreams];
}

Stream& foreign_stream(int card, uintptr_t handle) {
  cuda::CardStreams& streams = cuda::streams_of(card);
  const std::lock_guard lock(streams.mutex);
  if (handle != 0) cuda::several_streams = true;
  return streams.known(card, handle);
}

Stream& default_stream(int card) { return foreign_stream(card, 0); }

Stream& current_stream(int card) {
  require_card(card);
  Stream*& chosen = cuda::chosen_streams[card];
  if (chosen == nullptr) chosen = &default_stream(card);
  return *chosen;
}

void set_current_stream(Stream& stream) { cuda::chosen_streams[stream.card()] = &stream; }

std::unique_ptr<Event> make_event(int card, bool timing, bool blocking) {
  return std::make_unique<cuda::CudaEvent>(card, timing, blocking);
}

}  // namespace sampan::gpu
