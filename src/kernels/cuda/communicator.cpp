#include "sampan/core/gpu_communicator.h"

#include <array>
#include <cstring>
#include <tuple>
#include <utility>

#include "kernels/cuda/api/nccl.h"
#include "kernels/cuda/memory.h"
#include "kernels/cuda/streams.h"

namespace sampan::gpu {
namespace {

using namespace cuda;  // NOLINT(google-build-using-namespace)
using Kind = Transfer::Kind;

void check_nccl(ncclResult_t result, const char* action) {
  if (result == ncclSuccess) return;
  fail(ErrorKind::precondition, "NCCL cannot {}: {}. {}", action, ncclGetErrorString(result),
       ncclGetLastError(nullptr));
}

// NCCL's type for the numbers that an element is made of.
int number_type(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return ncclUint8;
    case DType::int8: return ncclInt8;
    case DType::int32: return ncclInt32;
    case DType::int64: return ncclInt64;
    case DType::float16: return ncclFloat16;
    case DType::bfloat16: return ncclBfloat16;
    case DType::float32:
    case DType::complex64: return ncclFloat32;
    case DType::float64:
    case DType::complex128: return ncclFloat64;
    default: fail(ErrorKind::invalid_argument, "NCCL has no arithmetic on {}.", dtype);
  }
}

int operation(Kind kind, DType dtype) {
  if (dtype == DType::boolean) return kind == Kind::sum || kind == Kind::max ? ncclMax : ncclMin;
  if (kind == Kind::sum) return ncclSum;
  if (kind == Kind::mean) return ncclAvg;
  check(!is_complex(dtype), "NCCL can only add complex numbers.");
  if (kind == Kind::product) return ncclProd;
  return kind == Kind::max ? ncclMax : ncclMin;
}

bool is_reduction(Kind kind) { return kind < Kind::broadcast; }

void check_transfer(const Transfer& transfer, int card) {
  const auto& [kind, source, target, rank] = transfer;
  check(kind == Kind::receive ? target.defined() : source.defined(), "a transfer lacks its tensor.");
  for (const Tensor* tensor : {&source, &target}) {
    if (!tensor->defined()) continue;
    const Device device = tensor->device();
    check(tensor->has_data() && tensor->is_contiguous() && device.type == DeviceType::gpu && device.index == card,
          "NCCL needs a contiguous tensor on gpu:{}, but got one on {}.", card, device);
  }
  if (source.defined() && target.defined()) {
    check(source.dtype() == target.dtype() && source.numel() == target.numel(), "cannot transfer {} into {}.",
          source.meta(), target.meta());
  }
  if (is_reduction(kind)) std::ignore = std::pair(number_type(source.dtype()), operation(kind, source.dtype()));
}

ncclResult_t queue(const Transfer& transfer, ncclComm* ranks, CUstream stream) {
  const auto& [kind, source, target, rank] = transfer;
  const Tensor& any = source.defined() ? source : target;
  if (any.numel() == 0) return ncclSuccess;
  const void* const from = source.defined() ? source.bytes() : nullptr;
  void* const to = target.defined() ? target.bytes() : nullptr;
  const auto bytes = static_cast<size_t>(any.nbytes());
  if (kind == Kind::send) return ncclSend(from, bytes, ncclUint8, rank, ranks, stream);
  if (kind == Kind::receive) return ncclRecv(to, bytes, ncclUint8, rank, ranks, stream);
  if (kind == Kind::broadcast) return ncclBroadcast(from, to, bytes, ncclUint8, rank, ranks, stream);
  const size_t count = static_cast<size_t>(any.numel()) * (is_complex(any.dtype()) ? 2 : 1);
  const int type = number_type(any.dtype());
  const int op = operation(kind, any.dtype());
  return rank == Transfer::kEveryRank ? ncclAllReduce(from, to, count, type, op, ranks, stream)
                                      : ncclReduce(from, to, count, type, op, rank, ranks, stream);
}

ncclComm* as_nccl(void* handle) { return static_cast<ncclComm*>(handle); }

}  // namespace

std::string nccl_problem() { return nccl_library.problem(); }

int nccl_version() {
  int version = 0;
  check_nccl(ncclGetVersion(&version), "give its version");
  return version;
}

std::string bus_id(int card) {
  require_card(card);
  CUdevice device = 0;
  check_driver(cuDeviceGet(&device, card), "find the card");
  std::array<char, 32> id{};
  check_driver(cuDeviceGetPCIBusId(id.data(), static_cast<int>(id.size()) - 1, device), "find the card");
  return id.data();
}

std::string Communicator::new_id() {
  ncclUniqueId id{};
  check_nccl(ncclGetUniqueId(&id), "make an id");
  return {id.internal, sizeof id.internal};
}

// A high priority lets a transfer begin between the kernels of the work that it overlaps.
Communicator::Communicator(int card, int size, int rank, const std::string& id)
    : card_(card), stream_(take_stream(card, true)) {
  ncclUniqueId given{};
  check(id.size() == sizeof given.internal, "NCCL's id has {} bytes, but got {}.", sizeof given.internal, id.size());
  std::memcpy(given.internal, id.data(), id.size());
  make_room(use_card(card));
  ncclComm* joined = nullptr;
  check_nccl(ncclCommInitRank(&joined, size, given, rank), "join the other ranks");
  handle_ = joined;
}

std::unique_ptr<Event> Communicator::start(const std::vector<Transfer>& transfers) {
  refuse_capture();
  check(handle_ != nullptr, ErrorKind::precondition, "the group has been destroyed.");
  // Nothing may throw while NCCL's group is open.
  for (const Transfer& transfer : transfers) check_transfer(transfer, card_);
  order_streams(current_stream(card_), stream_);
  use_card(card_);
  check_nccl(ncclGroupStart(), "begin a transfer");
  ncclResult_t result = ncclSuccess;
  for (size_t i = 0; i < transfers.size() && result == ncclSuccess; ++i)
    result = queue(transfers[i], as_nccl(handle_), handle_of(stream_));
  const ncclResult_t ended = ncclGroupEnd();
  check_nccl(result != ncclSuccess ? result : ended, "begin a transfer");
  std::unique_ptr<Event> done = make_event(card_);
  done->record(stream_);
  return done;
}

bool Communicator::is_done(const Event& event) const {
  const bool done = event.is_done();
  ncclResult_t state = ncclSuccess;
  if (handle_ != nullptr) check_nccl(ncclCommGetAsyncError(as_nccl(handle_), &state), "tell its state");
  if (state != ncclInProgress) check_nccl(state, "finish a transfer");
  return done;
}

void Communicator::close() {
  if (handle_ == nullptr) return;
  use_card(card_);
  check_nccl(ncclCommDestroy(as_nccl(std::exchange(handle_, nullptr))), "leave the other ranks");
}

}  // namespace sampan::gpu
