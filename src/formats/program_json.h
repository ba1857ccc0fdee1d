#pragma once

// The text of a program file.

#include <string>
#include <variant>

#include "formats/file.h"
#include "formats/paddle/source.h"
#include "sampan/formats/program.h"

namespace sampan::formats {

struct DecodedProgram {
  Program program;  // not verified, and its weights have no data
  Checksum weights_checksum;
};

std::string encode_program(const Program& program, const Checksum& weights_checksum);
// The text may also be a program of Paddle 3.
std::variant<DecodedProgram, paddle::Source> decode_program(const std::string& text, ir::SchemaLookup lookup,
                                                            DefaultOperand default_operand);

}  // namespace sampan::formats
