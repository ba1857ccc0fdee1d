#pragma once

// The one table from Paddle's operators to ours.

#include "formats/paddle/call.h"

namespace sampan::formats::paddle {

struct Translation {
  Signature signature;
  void (*rule)(Call&);
};

// Null for an operator that Sampan lacks. Control flow is the translator's own, and is not here.
const Translation* find_translation(ProgramFormat format, std::string_view type);

}  // namespace sampan::formats::paddle
