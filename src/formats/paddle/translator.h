#pragma once

#include "formats/paddle/source.h"

namespace sampan::formats::paddle {

ProgramSummary summarize(const Source& source);

// Traces the program in our operators, so that every type in the result is inferred. The weights have no data yet.
// `path` goes into the nodes' locations, where the line is the operation's number.
Program translate(const Source& source, const std::string& path);

}  // namespace sampan::formats::paddle
