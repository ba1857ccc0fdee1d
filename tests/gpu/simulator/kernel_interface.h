#pragma once

// Between a kernel that was compiled for the host and the simulated driver, which runs it.

namespace simulator {

struct Index3 {
  unsigned x, y, z;
};

struct Builtins {
  Index3 thread;
  Index3 block;
  Index3 grid;
  void (*synchronize_block)();
  unsigned (*shuffle_xor)(unsigned value, int flipped_bits);
  // Does not return unless the thread may touch the range.
  void (*check_access)(const void* address, unsigned long bytes, bool writes);
  void (*fault)(const char* reason);
};

// What a module exports, as `simulated_kernel`.
struct KernelEntry {
  const char* name;
  unsigned long parameter_bytes;
  const char* module_begin;  // its statics stand for shared memory
  const char* module_end;
  void (*run)(Builtins* builtins, const void* parameter);
};

// An image is this, and then a shared library.
struct ImageHeader {
  char magic[16];
  unsigned long library_bytes;
  int capability;
  bool is_portable;  // as PTX is, to later cards
};
constexpr char kImageMagic[16] = "simulated cubin";

}  // namespace simulator
