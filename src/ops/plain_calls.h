#pragma once

namespace sampan::ops {

// Whether a call on this thread would just run its kernel: nothing traces, counts, observes or times it.
bool calls_are_plain();

}  // namespace sampan::ops
