// Programs in JSON, Sampan's and Paddle 3's, as far as the traced graph.

#include "formats/paddle/translator.h"
#include "formats/program_json.h"
#include "ir/spelling.h"
#include "sampan/autograd/replay.h"
#include "sampan/ir/verifier.h"
#include "sampan/ops/registry.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  using namespace sampan;
  const auto no_default = [](const ir::Schema&, size_t) { return std::optional<ir::Operand>(); };
  const auto read = formats::decode_program({reinterpret_cast<const char*>(data), size}, ops::find_schema, no_default);
  if (const auto* own = std::get_if<formats::DecodedProgram>(&read)) {
    ir::verify(own->program.graph);
    autograd::retrace(ir::renumbered(own->program.graph));
  } else {
    formats::paddle::translate(std::get<formats::paddle::Source>(read), "input");
  }
  return 0;
} catch (const sampan::Error&) {
  return 0;
}
