#include "ops/tracing/value_origin.h"

#include <algorithm>

#include "sampan/ops/tracer.h"

namespace sampan::ops {
namespace {

std::string (*variable_describer)(const Tensor&) = nullptr;

}  // namespace

ir::Location origin_of(const Tensor& value) {
  if (!value.is_traced() || value.impl().value < 0) return nullptr;
  for (const ir::Node& node : value.impl().tracer->block_of(value).region.nodes) {
    if (std::ranges::count(node.results, static_cast<ir::Value>(value.impl().value)) > 0) return node.location;
  }
  return nullptr;
}

void set_variable_describer(std::string (*describe)(const Tensor&)) { variable_describer = describe; }

void fail_foreign_value(const Tensor& value) {
  check(value.impl().tracer->hand_built && variable_describer != nullptr, ErrorKind::precondition,
        "this {} tensor is a value of a graph that is not being built now, and has no data.", value.meta());
  check(Tracer::active() != nullptr, ErrorKind::precondition,
        "{} is a variable of a static program, and has no data. Fetch it with Executor.run.",
        variable_describer(value));
  fail(ErrorKind::invalid_argument, "{} belongs to another program than the one being built.",
       variable_describer(value));
}

}  // namespace sampan::ops
