#pragma once

#include <string_view>

#include "formats/paddle/source.h"

namespace sampan::formats {
class Field;
}

namespace sampan::formats::paddle {

// A Paddle 3 program, from the root of its document.
Source read_json(const Field& root);

// Whether the bytes start as a Paddle 2 program does, which no JSON text can.
bool is_pdmodel(std::string_view bytes);
Source read_pdmodel(std::string_view bytes);

}  // namespace sampan::formats::paddle
