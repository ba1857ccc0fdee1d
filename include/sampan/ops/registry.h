#pragma once

#include <string_view>
#include <vector>

#include "sampan/ops/operator.h"

namespace sampan::ops {

std::vector<const Operator*> all_operators();
// Null if there is none of that name.
const Operator* find_operator(std::string_view name);
// The same, with the operators that own regions: an `ir::SchemaLookup`.
const ir::Schema* find_schema(std::string_view name);

}  // namespace sampan::ops
