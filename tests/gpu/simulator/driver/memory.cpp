// Allocating and copying.

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "driver/machine.h"

using namespace simulator;

namespace {

constexpr size_t kGranule = size_t{64} << 10;  // a whole number of pages on any processor
constexpr size_t kMostPoisoned = size_t{4} << 20;

int open_card = -1;

size_t whole_granules(size_t bytes) { return (bytes + kGranule - 1) / kGranule * kGranule; }
std::byte* pointer(CUdeviceptr address) { return reinterpret_cast<std::byte*>(address); }

bool holds(const std::map<const std::byte*, size_t>& blocks, const void* address, size_t bytes) {
  const auto* const begin = static_cast<const std::byte*>(address);
  auto block = blocks.upper_bound(begin);
  if (block == blocks.begin()) return false;
  --block;
  return bytes <= block->second && begin + bytes <= block->first + block->second;
}

// The lowest that is free, so that an address comes back as soon as a real driver's might.
size_t find_offset(const CUctx_st& card, size_t room) {
  size_t offset = 0;
  for (const auto& [block, bytes] : card.allocations) {
    if (card.memory + offset + room <= block) break;
    offset = block - card.memory + whole_granules(bytes);
  }
  return offset;
}

CUresult check_range(const CUctx_st& card, CUdeviceptr address, size_t bytes) {
  if (holds(card.allocations, pointer(address), bytes)) return CUDA_SUCCESS;
  return refuse(CUDA_ERROR_INVALID_VALUE,
                std::to_string(bytes) + " bytes are not inside an allocation of card " + std::to_string(card.card));
}

}  // namespace

int simulator::open_memory(int card) {
  const auto protect = [](int index, int access) {
    if (index >= 0) mprotect(machine().cards[index].memory, machine().cards[index].extent, access);
  };
  if (card == open_card) return card;
  protect(open_card, PROT_NONE);
  protect(card, PROT_READ | PROT_WRITE);
  return std::exchange(open_card, card);
}

bool simulator::is_pinned(const void* address, size_t bytes) { return holds(machine().pinned, address, bytes); }

bool simulator::is_card_memory(const void* address, size_t bytes) {
  const std::lock_guard lock(machine().mutex);
  if (current_card() < 0) return false;
  return holds(machine().cards[current_card()].allocations, address, bytes) || is_pinned(address, bytes);
}

bool simulator::is_full() {
  const std::lock_guard lock(machine().mutex);
  return machine().card_bytes - machine().cards[current_card()].used < (size_t{8} << 20);
}

SIMULATED CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](CUctx_st& card) {
    *total = machine().card_bytes;
    *free = *total - card.used;
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return in_context([&](CUctx_st& card) {
    if (bytes == 0) return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
    if (bytes > machine().card_bytes - card.used) return CUDA_ERROR_OUT_OF_MEMORY;
    const size_t room = whole_granules(bytes);
    const size_t offset = find_offset(card, room);
    if (offset + room > kAddressSpace) return CUDA_ERROR_OUT_OF_MEMORY;
    std::byte* const block = card.memory + offset;
    // Fresh memory reads as NaN, so that a kernel which counts on zeros fails.
    mprotect(block, room, PROT_READ | PROT_WRITE);
    std::memset(block, 0xff, std::min(bytes, kMostPoisoned));
    mprotect(block, room, PROT_NONE);
    card.extent = std::max(card.extent, offset + room);
    card.used += bytes;
    card.allocations[block] = bytes;
    *address = reinterpret_cast<CUdeviceptr>(block);
    count("allocations");
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuMemFree_v2(CUdeviceptr address) {
  return in_context([&](CUctx_st& card) {
    const auto block = card.allocations.find(pointer(address));
    if (block == card.allocations.end()) return refuse(CUDA_ERROR_INVALID_VALUE, "freeing what is no allocation");
    if (const CUresult error = finish_card(card)) return error;
    madvise(pointer(address), whole_granules(block->second), MADV_DONTNEED);
    card.used -= block->second;
    card.allocations.erase(block);
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  return in_context([&](CUctx_st&) {
    if (bytes == 0) return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
    *address = bytes <= machine().card_bytes ? std::aligned_alloc(4096, (bytes + 4095) / 4096 * 4096) : nullptr;
    if (*address == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
    machine().pinned[static_cast<std::byte*>(*address)] = bytes;
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* host, unsigned flags) {
  return in_context([&](CUctx_st&) {
    *address = reinterpret_cast<CUdeviceptr>(host);
    return is_pinned(host, 1) ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_VALUE, "mapping memory that is not pinned");
  });
}

SIMULATED CUresult cuMemFreeHost(void* address) {
  return in_context([&](CUctx_st& card) {
    if (const CUresult error = finish_card(card)) return error;
    if (machine().pinned.erase(static_cast<std::byte*>(address)) == 0) {
      return refuse(CUDA_ERROR_INVALID_VALUE, "freeing memory that is not pinned");
    }
    std::free(address);
    return CUDA_SUCCESS;
  });
}

SIMULATED CUresult cuPointerGetAttributes(unsigned number, int* attributes, void** values, CUdeviceptr address) {
  if (number != 1 || *attributes != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
    return refuse(CUDA_ERROR_INVALID_VALUE, "no such attribute of a pointer");
  }
  return in_context([&](CUctx_st&) {
    *static_cast<unsigned*>(*values) = is_pinned(pointer(address), 1) ? CU_MEMORYTYPE_HOST : 0;
    return CUDA_SUCCESS;
  });
}

// Pageable memory is read at once, and pinned memory only when the stream gets there.
SIMULATED CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void* source, size_t bytes, CUstream stream) {
  return in_context([&](CUctx_st& card) {
    if (const CUresult error = check_range(card, target, bytes)) return error;
    count("uploads");
    if (is_pinned(source, bytes)) return enqueue(stream, [=] { std::memcpy(pointer(target), source, bytes); });
    if (is_capturing(stream)) return break_capture(stream, "a copy from pageable memory");
    return enqueue(stream, [=, staged = std::string(static_cast<const char*>(source), bytes)] {
      std::memcpy(pointer(target), staged.data(), bytes);
    });
  });
}

SIMULATED CUresult cuMemcpyDtoHAsync_v2(void* target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return in_context([&](CUctx_st& card) {
    if (const CUresult error = check_range(card, source, bytes)) return error;
    if (is_capturing(stream) && !is_pinned(target, bytes)) return break_capture(stream, "a copy to pageable memory");
    count("downloads");
    return enqueue(stream, [=] { std::memcpy(target, pointer(source), bytes); });
  });
}

SIMULATED CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return in_context([&](CUctx_st& card) {
    if (check_range(card, source, bytes) || check_range(card, target, bytes)) return CUDA_ERROR_INVALID_VALUE;
    if (source < target + bytes && target < source + bytes) return refuse(CUDA_ERROR_INVALID_VALUE, "a copy overlaps");
    count("copies");
    return enqueue(stream, [=] { std::memcpy(pointer(target), pointer(source), bytes); });
  });
}

SIMULATED CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext target_card, CUdeviceptr source,
                                     CUcontext source_card, size_t bytes, CUstream stream) {
  return in_context([&](CUctx_st&) {
    if (check_range(*source_card, source, bytes) || check_range(*target_card, target, bytes)) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    if (is_capturing(stream)) return break_capture(stream, "a copy between cards");
    return enqueue(stream, [=] {
      open_memory(source_card->card);
      const std::vector<std::byte> carried(pointer(source), pointer(source) + bytes);
      open_memory(target_card->card);
      std::memcpy(pointer(target), carried.data(), bytes);
    });
  });
}

SIMULATED CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream) {
  return in_context([&](CUctx_st& card) {
    if (const CUresult error = check_range(card, target, bytes)) return error;
    return enqueue(stream, [=] { std::memset(pointer(target), value, bytes); });
  });
}

SIMULATED CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  return in_context([&](CUctx_st& card) {
    if (target % sizeof value != 0) return refuse(CUDA_ERROR_INVALID_VALUE, "words are set at a misaligned address");
    if (const CUresult error = check_range(card, target, count * sizeof value)) return error;
    return enqueue(stream, [=] { std::fill_n(reinterpret_cast<unsigned*>(pointer(target)), count, value); });
  });
}
