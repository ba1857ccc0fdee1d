// Copies of plain bytes between the host and the cards, and the pinned memory that serves them.

#include <algorithm>

#include "kernels/cuda/streams.h"
#include "sampan/core/placement.h"

namespace sampan::cuda {
namespace {

// The card's context must be current.
bool is_page_locked(const void* address) {
  int attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;  // stays so for memory that the driver does not know
  void* value = &type;
  const CUresult result = cuPointerGetAttributes(1, &attribute, &value, address_of(address));
  if (result != CUDA_ERROR_INVALID_CONTEXT) check_driver(result, "look at host memory");  // also said of such memory
  return type == CU_MEMORYTYPE_HOST;
}

// The driver reads pageable memory before it returns, but pinned memory only when the stream gets there.
void upload(void* target, const void* source, size_t bytes, const gpu::Stream& stream) {
  use_card(stream.card());
  check_driver(cuMemcpyHtoDAsync_v2(address_of(target), source, bytes, handle_of(stream)), "copy to the card");
  if (is_page_locked(source)) stream.synchronize();
}

void download(void* target, const void* source, size_t bytes, const gpu::Stream& stream) {
  use_card(stream.card());
  check_driver(cuMemcpyDtoHAsync_v2(target, address_of(source), bytes, handle_of(stream)), "copy from the card");
  stream.synchronize();
}

// The source's stream waits too, or it could overwrite or reuse what is still to be read.
void copy_across(void* target, const gpu::Stream& receiving, const void* source, const gpu::Stream& sending,
                 size_t bytes) {
  order_streams(sending, receiving);
  const Card& from = use_card(sending.card());
  const Card& to = use_card(receiving.card());
  check_driver(
      cuMemcpyPeerAsync(address_of(target), to.context, address_of(source), from.context, bytes, handle_of(receiving)),
      "copy between cards");
  order_streams(receiving, sending);
}

// It may run on any thread and in the middle of a kernel's call, so it leaves the current context as it was.
void free_pinned(void* address, CUcontext owner) {
  CUcontext outer = nullptr;
  if (!is_usable_in_this_process() || cuCtxGetCurrent(&outer) != CUDA_SUCCESS) return;
  cuCtxSetCurrent(owner);
  cuMemFreeHost(address);
  cuCtxSetCurrent(outer);
}

const gpu::Stream* stream_using(const void* address, Device device) {
  if (!is_gpu(device)) return nullptr;
  const gpu::Stream& stream = gpu::current_stream(device.index);
  gpu::note_use(address, stream);
  return &stream;
}

}  // namespace
}  // namespace sampan::cuda

namespace sampan::gpu {

void copy_bytes(void* target, Device target_device, const void* source, Device source_device, size_t bytes) {
  if (bytes == 0 || target == source) return;
  const Stream* const receiving = cuda::stream_using(target, target_device);
  const Stream* const sending = cuda::stream_using(source, source_device);
  if (target_device == source_device) {
    const cuda::Card& card = cuda::use_card(target_device);
    return cuda::check_driver(
        cuda::cuMemcpyDtoDAsync_v2(cuda::address_of(target), cuda::address_of(source), bytes, card.stream()),
        "copy on the card");
  }
  cuda::refuse_capture();
  if (sending == nullptr) return cuda::upload(target, source, bytes, *receiving);
  if (receiving == nullptr) return cuda::download(target, source, bytes, *sending);
  cuda::copy_across(target, *receiving, source, *sending, bytes);
}

std::shared_ptr<void> allocate_pinned(size_t bytes) {
  if (cuda::use_any_card() == nullptr) cuda::use_card(0);
  void* block = nullptr;
  cuda::check_driver(cuda::cuMemHostAlloc(&block, std::max<size_t>(bytes, 1), cuda::CU_MEMHOSTALLOC_PORTABLE),
                     "allocate pinned memory");
  cuda::CUcontext owner = nullptr;
  cuda::cuCtxGetCurrent(&owner);
  return {block, [owner](void* address) { cuda::free_pinned(address, owner); }};
}

bool is_pinned(const void* address) { return cuda::use_any_card() != nullptr && cuda::is_page_locked(address); }

}  // namespace sampan::gpu
