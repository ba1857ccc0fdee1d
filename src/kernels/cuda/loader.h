#pragma once

// NVIDIA's libraries are opened when one of their functions is first called, so that neither the build nor the import
// needs them.

#include <atomic>
#include <span>
#include <string>

namespace sampan::cuda {

class Library {
 public:
  // `files` are sonames, the preferred one first. `remedy` ends the error that is raised where none can be opened.
  // The files beside it whose names begin with `companions` are opened too, for a library that asks for them by name
  // and does not look in its own folder.
  constexpr Library(const char* title, std::span<const char* const> files, const char* remedy,
                    const char* companions = nullptr)
      : title_(title), files_(files), remedy_(remedy), companions_(companions) {}

  // Looks in LD_LIBRARY_PATH, then in NVIDIA's wheels, then where the system keeps libraries.
  bool is_available() { return problem().empty(); }
  // Why the library cannot be opened; empty if it can.
  std::string problem();
  // Raises if the library or the symbol is missing.
  void* symbol(const char* name);

 private:
  const char* title_;
  std::span<const char* const> files_;
  const char* remedy_;
  const char* companions_;
  std::atomic<void*> handle_{nullptr};
};

template <class Signature>
class Function;

// A function of a library, called as it would be if it were linked.
template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  using Pointer = Result (*)(Parameters...);

  constexpr Function(Library& library, const char* name) : library_(library), name_(name) {}

  const char* name() const { return name_; }

  Result operator()(Parameters... arguments) const {
    void* address = address_.load(std::memory_order_acquire);
    if (address == nullptr) address_.store(address = library_.symbol(name_), std::memory_order_release);
    return reinterpret_cast<Pointer>(address)(arguments...);
  }

 private:
  Library& library_;
  const char* name_;
  mutable std::atomic<void*> address_{nullptr};
};

}  // namespace sampan::cuda
