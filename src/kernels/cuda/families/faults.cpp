#include "kernels/cuda/families/faults.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "kernels/cuda/card.h"
#include "kernels/cuda/compiler/launch.h"
#include "kernels/cuda/device/faults.cuh"

namespace sampan::cuda {
namespace {

struct Rule {
  std::string operator_name;
  ErrorKind kind;
  std::string message;
};

// Host memory that a card can write, so that looking for a fault costs no copy.
struct Mailbox {
  device::Fault* on_host = nullptr;
  CUdeviceptr on_card = 0;
};

struct Faults {
  std::mutex mutex;
  std::vector<Rule> rules;
  std::vector<Mailbox> abandoned[kMaxCards];  // by threads that have ended
};

Faults& faults() {
  static auto* const all = new Faults;  // a daemon thread may still compute while the process exits
  return *all;
}

struct OwnMailboxes {
  ~OwnMailboxes() {
    if (!is_usable_in_this_process()) return;
    const std::lock_guard lock(faults().mutex);
    for (int card = 0; card < kMaxCards; ++card) {
      if (by_card[card].on_host != nullptr) faults().abandoned[card].push_back(by_card[card]);
    }
  }

  Mailbox by_card[kMaxCards];
};

thread_local OwnMailboxes own;
thread_local Tensor captured_fault;

void raise_from(const Mailbox& mailbox) {
  if (mailbox.on_host == nullptr || mailbox.on_host->rule == 0) return;
  const device::Fault fault = std::exchange(*mailbox.on_host, {});
  const Rule& rule = faults().rules.at(fault.rule - 1);
  std::string message = rule.message;
  const auto fill_in = [&](std::string_view blank, const auto& value) {
    if (const size_t at = message.rfind(blank); at != std::string::npos)
      message.replace(at, blank.size(), format_text("{}", value));
  };
  fill_in("{real}", fault.real);
  for (size_t i = 0; i < std::size(fault.integers); ++i) fill_in("{" + std::to_string(i) + "}", fault.integers[i]);
  Error error(rule.kind, std::move(message));
  error.name_operator(rule.operator_name);
  throw Error(error);
}

void raise_reported(const Card& card) {
  const std::lock_guard lock(faults().mutex);
  raise_from(own.by_card[card.index]);
  for (const Mailbox& mailbox : faults().abandoned[card.index]) raise_from(mailbox);
}

Mailbox take_mailbox(int card) {
  const std::lock_guard lock(faults().mutex);
  Mailbox mailbox;
  if (std::vector<Mailbox>& abandoned = faults().abandoned[card]; !abandoned.empty()) {
    mailbox = abandoned.back();
    abandoned.pop_back();
    return mailbox;
  }
  void* memory = nullptr;
  check_driver(cuMemHostAlloc(&memory, sizeof(device::Fault), CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
               "allocate pinned memory");
  check_driver(cuMemHostGetDevicePointer_v2(&mailbox.on_card, memory, 0), "map pinned memory");
  mailbox.on_host = new (memory) device::Fault{};
  set_fault_check(raise_reported);
  return mailbox;
}

// Where the kernels that this thread queues now report.
device::Fault* fault_address(Device device) {
  const Card& card = use_card(device);
  if (is_capturing()) {
    if (!captured_fault.defined()) {
      captured_fault = Tensor::empty({int64_t{sizeof(device::Fault)}}, DType::uint8, device);
      check_driver(cuMemsetD8Async(address_of(captured_fault.bytes()), 0, sizeof(device::Fault), card.stream()),
                   "fill memory");
    }
    return captured_fault.data<device::Fault>();
  }
  Mailbox& mailbox = own.by_card[card.index];
  if (mailbox.on_host == nullptr) mailbox = take_mailbox(card.index);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers
  return reinterpret_cast<device::Fault*>(mailbox.on_card);
}

}  // namespace

device::Alarm make_alarm(Device device, std::string_view operator_name, ErrorKind kind, std::string_view message) {
  device::Fault* const fault = fault_address(device);
  const std::lock_guard lock(faults().mutex);
  std::vector<Rule>& rules = faults().rules;
  auto rule = std::find_if(rules.begin(), rules.end(), [&](const Rule& known) {
    return known.operator_name == operator_name && known.kind == kind && known.message == message;
  });
  if (rule == rules.end()) rule = rules.insert(rule, {std::string(operator_name), kind, std::string(message)});
  return {fault, static_cast<int>(rule - rules.begin()) + 1};
}

void await_alarms(Device device) {
  if (is_capturing()) return;
  const Card& card = use_card(device);
  check_driver(cuStreamSynchronize(card.stream()), "wait for a kernel's checks");
  raise_faults(card);
}

Tensor take_captured_fault() { return std::exchange(captured_fault, {}); }

void pass_on_fault(const Tensor& captured) {
  launch(captured.device(), {"faults.cuh", "pass_on_fault"}, 1,
         device::PassOnCall{captured.data<device::Fault>(), fault_address(captured.device())});
}

}  // namespace sampan::cuda
