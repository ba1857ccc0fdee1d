#pragma once

// The text of a program file.

#include <string>

#include "formats/file.h"
#include "sampan/formats/program.h"

namespace sampan::formats {

struct DecodedProgram {
  Program program;  // not verified, and its weights have no data
  Checksum weights_checksum;
};

std::string encode_program(const Program& program, const Checksum& weights_checksum);
DecodedProgram decode_program(const std::string& text, ir::SchemaLookup lookup, DefaultOperand default_operand);

}  // namespace sampan::formats
