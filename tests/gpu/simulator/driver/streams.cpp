// Streams, events and graphs.

#include <algorithm>
#include <chrono>
#include <exception>

#include "driver/machine.h"

using namespace simulator;
using Clock = std::chrono::steady_clock;

struct CUevent_st {
  int card;
  bool is_timed;
  CUstream stream = nullptr;  // with `count`, what was last recorded
  size_t count = 0;
  std::shared_ptr<Clock::time_point> time;
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

namespace {

constexpr size_t kLongestQueue = 4096;

thread_local CUstream captured_by_thread = nullptr;
std::chrono::minutes pretended{0};

CUstream_st& resolve(CUstream stream) {
  const bool is_default = reinterpret_cast<uintptr_t>(stream) <= 1;  // 1 is CU_STREAM_LEGACY
  return is_default ? *machine().cards[current_card()].streams.front() : *stream;
}

void advance(CUstream_st& stream, size_t count) {
  while (stream.done < count && !stream.queue.empty()) {
    const CUstream_st::Item item = std::move(stream.queue.front());
    stream.queue.pop_front();
    if (item.awaited != nullptr) {
      advance(*item.awaited, item.count);
    } else {
      const Running running(stream.card);
      item.work();
    }
    ++stream.done;
  }
}

CUresult run_until(CUstream_st& stream, size_t count) {
  try {
    advance(stream, count);
  } catch (const std::exception& error) {
    machine().has_faulted = true;
    refuse(0, std::string("the card has faulted: ") + error.what());
  }
  open_memory(-1);
  return machine().has_faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

// Says once that the work is not done, and meanwhile does it.
CUresult poll(CUstream_st& stream, size_t count) {
  if (stream.done >= count) return CUDA_SUCCESS;
  const CUresult error = run_until(stream, count);
  return error != CUDA_SUCCESS ? error : CUDA_ERROR_NOT_READY;
}

}  // namespace

void simulator::pretend_to_take(int minutes) { pretended += std::chrono::minutes(minutes); }

bool simulator::is_capturing(CUstream stream) { return current_card() >= 0 && resolve(stream).capture != nullptr; }

CUresult simulator::break_capture(CUstream stream, const char* what) {
  resolve(stream).capture_is_broken = true;
  return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, std::string(what) + " during a capture");
}

CUresult simulator::enqueue(CUstream given, std::function<void()> work) {
  return in_context([&](CUctx_st& card) {
    CUstream_st& stream = resolve(given);
    if (stream.card != card.card) return refuse(CUDA_ERROR_INVALID_HANDLE, "the stream is another card's");
    if (stream.capture) {
      stream.capture->nodes.push_back(std::move(work));
      return stream.capture_is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    }
    if (captured_by_thread != nullptr) return break_capture(captured_by_thread, "work on another stream");
    stream.queue.push_back({std::move(work)});
    return stream.queue.size() > kLongestQueue ? run_until(stream, stream.queued()) : CUDA_SUCCESS;
  });
}

CUresult simulator::finish(CUstream given) {
  return in_context([&](CUctx_st&) {
    if (is_capturing(given)) return break_capture(given, "waiting for the stream");
    count("waits");
    return run_until(resolve(given), resolve(given).queued());
  });
}

CUresult simulator::finish_card(CUctx_st& card) {
  if (captured_by_thread != nullptr) return break_capture(captured_by_thread, "waiting for the card");
  for (CUstream stream : card.streams) {
    if (const CUresult error = run_until(*stream, stream->queued())) return error;
  }
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  *greatest = -5;
  return in_context([](CUctx_st&) { return CUDA_SUCCESS; });
}

SIMULATED CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return in_context([&](CUctx_st& card) {
    if (flags != CU_STREAM_NON_BLOCKING) return refuse(CUDA_ERROR_INVALID_VALUE, "blocking streams are not simulated");
    card.streams.push_back(*stream = new CUstream_st{card.card});
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuStreamQuery(CUstream stream) {
  return in_context([&](CUctx_st&) {
    if (is_capturing(stream)) return break_capture(stream, "asking after the stream");
    return poll(resolve(stream), resolve(stream).queued());
  });
}

SIMULATED CUresult cuStreamSynchronize(CUstream stream) { return finish(stream); }

SIMULATED CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return in_context([&](CUctx_st&) {
    if (is_capturing(stream)) return break_capture(stream, "waiting for an event");
    if (event->stream != nullptr) resolve(stream).queue.push_back({{}, event->stream, event->count});
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return in_context([&](CUctx_st& card) {
    *event = new CUevent_st{card.card, (flags & CU_EVENT_DISABLE_TIMING) == 0};
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuEventDestroy_v2(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuEventRecord(CUevent event, CUstream given) {
  return in_context([&](CUctx_st&) {
    CUstream_st& stream = resolve(given);
    if (stream.card != event->card) return refuse(CUDA_ERROR_INVALID_HANDLE, "the event is another card's");
    if (stream.capture) return break_capture(given, "recording an event");
    event->time = std::make_shared<Clock::time_point>();
    stream.queue.push_back({[time = event->time] { *time = Clock::now() + pretended; }});
    event->stream = &stream;
    event->count = stream.queued();
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuEventQuery(CUevent event) {
  return in_context([&](CUctx_st&) { return event->stream ? poll(*event->stream, event->count) : CUDA_SUCCESS; });
}

SIMULATED CUresult cuEventSynchronize(CUevent event) {
  return in_context([&](CUctx_st&) { return event->stream ? run_until(*event->stream, event->count) : CUDA_SUCCESS; });
}

SIMULATED CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent end) {
  return in_context([&](CUctx_st&) {
    for (const CUevent event : {start, end}) {
      if (!event->is_timed || event->stream == nullptr) return CUDA_ERROR_INVALID_HANDLE;
      if (event->stream->done < event->count) return CUDA_ERROR_NOT_READY;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuStreamBeginCapture_v2(CUstream stream, int mode) {
  return in_context([&](CUctx_st& card) {
    if (&resolve(stream) != stream)
      return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "capturing the default stream");
    if (stream->capture) return refuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    if (mode != CU_STREAM_CAPTURE_MODE_RELAXED) return refuse(CUDA_ERROR_INVALID_VALUE, "this mode is not simulated");
    stream->capture = std::make_unique<CUgraph_st>(CUgraph_st{stream->card});
    stream->capture_is_broken = false;
    captured_by_thread = stream;
    count("captures");
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context([&](CUctx_st&) {
    if (!is_capturing(stream)) return refuse(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    captured_by_thread = nullptr;
    if (stream->capture_is_broken) stream->capture.reset();
    *graph = stream->capture.release();
    return *graph != nullptr ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  });
}

SIMULATED CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return in_context([&](CUctx_st&) {
    *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)};
    count("graphs");
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  if (executable->graph->card != current_card()) return refuse(CUDA_ERROR_INVALID_VALUE, "the graph is another card's");
  count("graph launches");
  return enqueue(stream, [graph = executable->graph] {
    for (const Work& node : graph->nodes) node();
  });
}

SIMULATED CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}
