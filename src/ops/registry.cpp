#include "sampan/ops/registry.h"

#include <unordered_map>

namespace sampan::ops {

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Operator*> table;
    for (const Operator* op : all_operators()) table.emplace(op->name, op);
    return table;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const ir::Schema* find_schema(std::string_view name) {
  for (const ir::Schema* schema : {&ir::kIf, &ir::kWhile}) {
    if (name == schema->name) return schema;
  }
  return find_operator(name);
}

}  // namespace sampan::ops
