#include "sampan/core/storage.h"

#include "sampan/core/allocator.h"

namespace sampan {

Storage::Storage(size_t bytes, Device device) : data_(inline_), bytes_(bytes), device_(device) {
  if (bytes > kInlineBytes || device.type != DeviceType::cpu) {
    data_ = static_cast<std::byte*>(allocator_for(device).allocate(bytes));
    allocated_ = true;
  }
}

Storage::Storage(void* data, size_t bytes, Device device, std::shared_ptr<void> owner)
    : data_(static_cast<std::byte*>(data)), bytes_(bytes), owner_(std::move(owner)), device_(device), foreign_(true) {}

Storage::~Storage() {
  if (allocated_) allocator_for(device_).deallocate(data_, bytes_);
}

}  // namespace sampan
