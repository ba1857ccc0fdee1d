#include "sampan/core/host.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <unordered_map>

#include "core/brief_lock.h"

namespace sampan {
namespace {

// Keyed by the address of a handle's element, which no data from a file can have.
std::unordered_map<const void*, HostFunction*>& live_functions() {
  // Never destroyed: handles may outlive static objects.
  static auto* const functions = new std::unordered_map<const void*, HostFunction*>;
  return *functions;
}

struct Registration {
  explicit Registration(std::unique_ptr<HostFunction> owned) : function(std::move(owned)) {
    const BriefLock lock;
    live_functions()[&serial] = function.get();
  }
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration() {
    const BriefLock lock;
    live_functions().erase(&serial);
  }

  static inline std::atomic<int64_t> count{0};
  int64_t serial = ++count;
  std::unique_ptr<HostFunction> function;
};

std::string describe_plainly(const Tensor& value, bool) {
  constexpr int64_t kShown = 8;
  std::string numbers;
  for (int64_t i = 0; i < std::min(value.numel(), kShown); ++i) {
    const Tensor element = value.alias({}, {{}, value.layout().offset + i});
    numbers += (i > 0 ? ", " : "") +
               (is_inexact(value.dtype()) ? format_text("{}", element.as_double()) : std::to_string(element.as_int()));
  }
  if (value.is_weak()) return numbers;
  return format_text("{}({}{})", value.meta(), numbers, value.numel() > kShown ? ", ..." : "");
}

}  // namespace

Tensor make_host_handle(std::unique_ptr<HostFunction> function) {
  const auto registration = std::make_shared<Registration>(std::move(function));
  auto storage = std::make_shared<Storage>(&registration->serial, sizeof(int64_t), Device{}, registration);
  return Tensor::from_storage({{}, DType::int64}, std::move(storage), {});
}

HostFunction* find_host_function(const Tensor& handle) {
  const BriefLock lock;
  const auto found = live_functions().find(handle.bytes());
  return found != live_functions().end() ? found->second : nullptr;
}

HostText& host_text() {
  static HostText text{describe_plainly,
                       [](std::string_view line) { std::ignore = std::fwrite(line.data(), 1, line.size(), stdout); }};
  return text;
}

}  // namespace sampan
