#include "kernels/cuda/families/faults.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "kernels/cuda/card.h"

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
  Mailbox mailboxes[kMaxCards];
};

Faults& faults() {
  static auto* const all = new Faults;  // a daemon thread may still compute while the process exits
  return *all;
}

void raise_reported(const Card& card) {
  const std::lock_guard lock(faults().mutex);
  device::Fault* const reported = faults().mailboxes[card.index].on_host;
  if (reported == nullptr || reported->rule == 0) return;
  const device::Fault fault = std::exchange(*reported, {});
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

}  // namespace

device::Alarm make_alarm(Device device, std::string_view operator_name, ErrorKind kind, std::string_view message) {
  use_card(device);
  const std::lock_guard lock(faults().mutex);
  Mailbox& mailbox = faults().mailboxes[device.index];
  if (mailbox.on_host == nullptr) {
    void* memory = nullptr;
    check_driver(cuMemHostAlloc(&memory, sizeof(device::Fault), CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
                 "allocate pinned memory");
    check_driver(cuMemHostGetDevicePointer_v2(&mailbox.on_card, memory, 0), "map pinned memory");
    mailbox.on_host = new (memory) device::Fault{};
    set_fault_check(raise_reported);
  }
  std::vector<Rule>& rules = faults().rules;
  auto rule = std::find_if(rules.begin(), rules.end(), [&](const Rule& known) {
    return known.operator_name == operator_name && known.kind == kind && known.message == message;
  });
  if (rule == rules.end()) rule = rules.insert(rule, {std::string(operator_name), kind, std::string(message)});
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers
  return {reinterpret_cast<device::Fault*>(mailbox.on_card), static_cast<int>(rule - rules.begin()) + 1};
}

void await_alarms(Device device) {
  if (is_capturing()) return;
  const Card& card = use_card(device);
  check_driver(cuStreamSynchronize(card.stream()), "wait for a kernel's checks");
  raise_faults(card);
}

}  // namespace sampan::cuda
