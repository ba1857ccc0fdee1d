#pragma once

#include <cstdint>
#include <string>

namespace sampan {

enum class DeviceType : uint8_t { cpu, gpu };

struct Device {
  DeviceType type = DeviceType::cpu;
  int16_t index = 0;

  bool operator==(const Device&) const = default;
};

inline std::string to_string(Device device) {
  return device.type == DeviceType::cpu ? "cpu" : "gpu:" + std::to_string(device.index);
}

}  // namespace sampan
