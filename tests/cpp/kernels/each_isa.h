#pragma once

#include <gtest/gtest.h>

#include "kernels/cpu/isa.h"

namespace sampan::cpu {

template <class Body>
void on_each_isa(const Body& body) {
  const Isa usual = active_isa();
  for (const Isa isa : supported_isas()) {
    SCOPED_TRACE(to_string(isa));
    set_active_isa(isa);
    body();
  }
  set_active_isa(usual);
}

// Calls body(threads). Three threads' tasks run even where there are fewer cores.
template <class Body>
void on_each_isa_and_thread_count(const Body& body) {
  on_each_isa([&] {
    for (const int threads : {1, 2, 3}) {
      SCOPED_TRACE(testing::Message() << threads << " threads");
      body(threads);
    }
  });
}

}  // namespace sampan::cpu
