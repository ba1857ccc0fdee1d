#include "formats/paddle/translator.h"

#include <algorithm>
#include <set>

#include "formats/paddle/table.h"
#include "sampan/autograd/control_flow.h"
#include "sampan/ops/autocast.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/list.h"
#include "sampan/ops/tracer.h"

namespace sampan::formats::paddle {
namespace {

// A loop's body is traced more than once, so nested loops multiply the work. It is held to this many times the size of
// the program, and an allowance.
constexpr int64_t kWorkPerOperation = 64;
constexpr int64_t kWorkAllowance = int64_t{1} << 16;

bool is_control_flow(ProgramFormat format, const std::string& type) {
  return type == "while" || type == "select_input" ||
         type == (format == ProgramFormat::pdmodel ? "conditional_block" : "if");
}

void count_operations(const Block& block, std::map<std::string, int64_t>& counts) {
  for (const Operation& operation : block.operations) {
    ++counts[operation.type];
    for (const Block& inner : operation.blocks) count_operations(inner, counts);
  }
}

void add_assigned(const Block& block, std::set<std::string>& names) {
  for (const Operation& operation : block.operations) {
    for (const Slot& slot : operation.outputs) names.insert(slot.variables.begin(), slot.variables.end());
    for (const Block& inner : operation.blocks) add_assigned(inner, names);
  }
}

Names variables_of(const std::vector<Slot>& slots) {
  Names names;
  for (const Slot& slot : slots) names.insert(names.end(), slot.variables.begin(), slot.variables.end());
  return names;
}

const Names& slot_named(const std::vector<Slot>& slots, std::string_view name) {
  static const Names kNone;
  const auto found = std::ranges::find(slots, name, &Slot::name);
  return found != slots.end() ? found->variables : kNone;
}

Names joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A variable keeps one dtype and rank in our graphs. In Paddle's, one that has no value yet holds a constant of any
// type.
bool must_conform(const Item& constant, const Tensor& other) {
  const Tensor& own = constant.tensor;
  return constant.number.defined() && (own.dtype() != other.dtype() || own.rank() != other.rank() || other.is_list());
}

// A tensor of `number` that has the type of `other`, and broadcasts to its shape.
Tensor filled_like(const Tensor& other, const Tensor& number) {
  if (other.is_list()) return ops::list_new(other.dtype(), other.meta().list_depth);
  Shape shape;
  for (const Dim size : other.shape()) shape.push_back(size.known() ? size : 1);
  return ops::full(shape, number, other.dtype());
}

Tensor conformed(const Item& item, const Tensor& other) {
  return must_conform(item, other) ? filled_like(other, item.number) : item.tensor;
}

class Translator {
 public:
  Translator(const Source& source, const std::string& path, int64_t operation_count)
      : source_(source), path_(path), work_left_(kWorkAllowance + kWorkPerOperation * operation_count) {}

  Program translate() {
    const TracerOwner owner;
    const Tracer::Scope tracing(owner.tracer);
    const ops::GradMode recording(true);
    const ops::NoAutocast settled;
    const ir::Location file = std::make_shared<ir::SourceFrame>(ir::SourceFrame{path_, 0, "the program"});
    const Tracer::LocationScope located(file);
    Program program{.format = source_.format};
    TensorList arguments;
    const auto declare = [&](const Port& port) {
      const auto type = source_.types.find(port.variable);
      check(type != source_.types.end(), ErrorKind::unimplemented, "{} is not a tensor of a dtype that Sampan has.",
            port.name);
      validate_meta(type->second);
      arguments.push_back(owner.tracer->add_input(type->second, true));
      variables_[port.variable] = {arguments.back()};
    };
    for (const Port& input : source_.inputs) {
      declare(input);
      program.input_names.push_back(input.name);
    }
    for (const Port& weight : source_.weights) {
      declare(weight);
      program.weights.push_back({weight.name, {}, weight.is_parameter, weight.trainable});
    }

    run(source_.body);

    check(!source_.outputs.empty(), "it has no outputs: it is cut off, or was not saved for inference.");
    TensorList results;
    for (const Port& output : source_.outputs) {
      results.push_back(tensor(output.variable));
      check(!results.back().is_list(), ErrorKind::unimplemented, "the output {} is an array of tensors.", output.name);
      program.output_names.push_back(output.name);
    }
    for (size_t i = source_.inputs.size(); i < arguments.size(); ++i) {
      const Tensor& last = tensor(source_.weights[i - source_.inputs.size()].variable);
      if (last.is(arguments[i])) continue;
      results.push_back(ops::overwrite(arguments[i], last));
      program.written.push_back(static_cast<int>(i));
    }
    program.graph = owner.tracer->graph(results);
    return program;
  }

 private:
  const Item& item(const std::string& name) const {
    const auto found = variables_.find(name);
    if (found == variables_.end()) fail(ErrorKind::invalid_argument, "the variable {} has no value here.", name);
    return found->second;
  }

  const Tensor& tensor(const std::string& name) const {
    check(item(name).tensor.defined(), "the variable {} must be one tensor.", name);
    return item(name).tensor;
  }

  TensorList tensors(const Names& names) const {
    TensorList found;
    for (const std::string& name : names) found.push_back(tensor(name));
    return found;
  }

  void assign(const Names& names, const TensorList& values) {
    check(names.size() == values.size(), "it gives {} values to {} variables.", values.size(), names.size());
    for (size_t i = 0; i < names.size(); ++i) variables_[names[i]] = {values[i]};
  }

  void charge(size_t work) {
    work_left_ -= static_cast<int64_t>(work);
    check(work_left_ >= 0, "its loops are nested too deeply, or its lists are too long, for a program of its size.");
  }

  void run(const Block& block) {
    for (const Operation& operation : block.operations) {
      const int number = static_cast<int>(&operation - block.operations.data()) + 1;
      const ir::Location location = std::make_shared<ir::SourceFrame>(ir::SourceFrame{path_, number, operation.type});
      const Tracer::LocationScope located(location);
      try {
        charge(1);
        if (is_control_flow(source_.format, operation.type)) {
          run_control_flow(operation);
        } else {
          run_rule(operation);
        }
      } catch (const Error& error) {
        fail(error.kind() == ErrorKind::unimplemented ? error.kind() : ErrorKind::invalid_argument,
             "in operator {} ({}): {}", number, operation.type, error.message());
      }
    }
  }

  void run_rule(const Operation& operation) {
    const auto& [signature, rule] = *find_translation(source_.format, operation.type);
    const auto lookup = [&](const std::string& name) -> const Item& {
      charge(item(name).list.size());
      return item(name);
    };
    Call call(operation, signature, source_.format, lookup);
    rule(call);
    for (size_t i = 0; i < call.results.size(); ++i) {
      Item& result = call.results[i];
      charge(result.list.size());
      if (source_.format == ProgramFormat::paddle_json) {
        if (i < operation.outputs.size()) variables_[operation.outputs[i].variables[0]] = std::move(result);
      } else if (i < signature.outputs.size()) {
        assign_slot(slot_named(operation.outputs, signature.outputs[i]), std::move(result));
      }
    }
  }

  void assign_slot(const Names& names, Item result) {
    if (names.empty()) return;
    std::vector<Item> items = result.tensor.defined() ? std::vector{std::move(result)} : std::move(result.list);
    check(names.size() == items.size(), "it gives {} values to {} variables.", items.size(), names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      // Before 2.5, Paddle had shape [1] where it now has no axes.
      const auto declared = source_.types.find(names[i]);
      Tensor& value = items[i].tensor;
      if (declared != source_.types.end() && declared->second.shape == Shape{1} && value.rank() == 0 &&
          !value.is_list()) {
        value = ops::reshape(value, {1});
      }
      variables_[names[i]] = std::move(items[i]);
    }
  }

  // The variables that have a value now, and that the operation's blocks assign.
  Names changed_by(const Operation& operation) {
    std::set<std::string> assigned;
    for (const Block& block : operation.blocks) add_assigned(block, assigned);
    charge(assigned.size());
    Names names;
    std::ranges::copy_if(assigned, std::back_inserter(names),
                         [&](const auto& name) { return variables_.contains(name); });
    return names;
  }

  // Runs a block with `values` in the variables `given`, and returns those `wanted`. No assignment outlasts it.
  TensorList run_apart(const Block& block, const Names& given, const TensorList& values, const Names& wanted) {
    std::set<std::string> touched(given.begin(), given.end());
    add_assigned(block, touched);
    charge(touched.size() + wanted.size());
    std::vector<std::pair<std::string, Item>> before;
    for (const std::string& name : touched) {
      if (variables_.contains(name)) before.emplace_back(name, item(name));
    }
    assign(given, values);
    run(block);
    TensorList results = tensors(wanted);
    for (const std::string& name : touched) variables_.erase(name);
    variables_.insert(before.begin(), before.end());
    return results;
  }

  void run_control_flow(const Operation& operation) {
    const size_t blocks = operation.type == "if" ? 2 : (operation.type == "select_input" ? 0 : 1);
    check(operation.blocks.size() == blocks, "it must have {} blocks, but has {}.", blocks, operation.blocks.size());
    if (operation.type == "if") return run_if(operation);
    if (operation.type == "select_input") return run_select(operation);
    if (operation.type == "conditional_block") return run_if_true(operation);
    return source_.format == ProgramFormat::pdmodel ? run_pdmodel_while(operation) : run_while(operation);
  }

  static const std::string& only(const std::vector<Slot>& slots, std::string_view name) {
    const Names& names = slot_named(slots, name);
    check(names.size() == 1, "{} must be one variable.", name);
    return names[0];
  }

  void run_if(const Operation& operation) {
    const Names changed = changed_by(operation);
    const auto branch = [&](size_t side) {
      return run_apart(operation.blocks[side], {}, {}, joined(operation.blocks[side].results, changed));
    };
    const Tensor condition = tensor(only(operation.inputs, ""));
    assign(joined(variables_of(operation.outputs), changed),
           autograd::if_else(condition, [&] { return branch(0); }, [&] { return branch(1); }));
  }

  void run_while(const Operation& operation) {
    const Block& body = operation.blocks[0];
    const Names changed = changed_by(operation);
    const std::string& condition = only(operation.inputs, "");
    Names initial = joined(variables_of(operation.inputs), changed);
    initial.erase(initial.begin());
    check(body.results.size() == body.arguments.size() + 1, "its block takes {} values, and yields {}.",
          body.arguments.size(), body.results.size());
    assign(joined(variables_of(operation.outputs), changed),
           loop(body, condition, initial, joined(body.arguments, changed), joined(body.results, changed)));
  }

  void run_pdmodel_while(const Operation& operation) {
    const std::string& condition = only(operation.inputs, "Condition");
    const Names changed = changed_by(operation);
    assign(changed, loop(operation.blocks[0], condition, changed, changed, joined({condition}, changed)));
  }

  // The body takes its values in the variables `given`, and leaves the condition and the next values in `wanted`.
  TensorList loop(const Block& body, const std::string& condition, const Names& initial, const Names& given,
                  const Names& wanted) {
    check(initial.size() == given.size(), "it gives {} values to {} variables.", initial.size(), given.size());
    const Tensor first_condition = tensor(condition);
    TensorList first = tensors(initial);
    TensorList examples(first.size());  // for the constants that turn out to be of the wrong type
    const auto step = [&](const TensorList& values) {
      TensorList next = run_apart(body, given, values, wanted);
      for (size_t i = 0; i < first.size(); ++i) {
        if (!first[i].is(tensor(initial[i])) || !must_conform(item(initial[i]), next[i + 1])) continue;
        examples[i] = std::exchange(next[i + 1], values[i]);
      }
      return next;
    };
    while (true) {
      const TensorList results = autograd::while_loop(first_condition, first, step);
      if (std::ranges::none_of(examples, &Tensor::defined)) return results;
      // That loop is left unused.
      for (size_t i = 0; i < first.size(); ++i) {
        if (examples[i].defined()) first[i] = conformed(item(initial[i]), std::exchange(examples[i], {}));
      }
    }
  }

  // Paddle 2 runs each side of a branch under a condition of its own, and then selects.
  void run_if_true(const Operation& operation) {
    Names names = changed_by(operation);
    std::ranges::copy_if(slot_named(operation.outputs, "Out"), std::back_inserter(names),
                         [&](const auto& name) { return !variables_.contains(name); });
    TensorList taken;
    const auto if_true = [&] { return taken = run_apart(operation.blocks[0], {}, {}, names); };
    const auto if_false = [&] {
      TensorList kept;
      for (const std::string& name : names) {
        const Tensor& other = taken[kept.size()];
        kept.push_back(variables_.contains(name) && item(name).tensor.defined()
                           ? conformed(item(name), other)
                           : filled_like(other, Tensor::number(0)));
      }
      return kept;
    };
    const Tensor condition = tensor(only(operation.inputs, "Cond"));
    assign(names, autograd::if_else(condition, if_true, if_false));
  }

  void run_select(const Operation& operation) {
    const bool is_pdmodel = source_.format == ProgramFormat::pdmodel;
    const Names inputs = is_pdmodel ? joined({only(operation.inputs, "Mask")}, slot_named(operation.inputs, "X"))
                                    : variables_of(operation.inputs);
    require_supported(inputs.size() == 3, "other than two choices");
    const TensorList values = tensors(inputs);
    const Tensor if_false = conformed(item(inputs[1]), values[2]);
    const Tensor if_true = conformed(item(inputs[2]), if_false);
    assign(variables_of(operation.outputs),
           autograd::if_else(values[0], [&] { return TensorList{if_true}; }, [&] { return TensorList{if_false}; }));
  }

  const Source& source_;
  const std::string& path_;
  int64_t work_left_;
  std::unordered_map<std::string, Item> variables_;
};

}  // namespace

ProgramSummary summarize(const Source& source) {
  const auto entries = [&](const std::vector<Port>& ports) {
    std::vector<ProgramSummary::Entry> found;
    for (const Port& port : ports) {
      const auto type = source.types.find(port.variable);
      found.push_back({port.name, type != source.types.end() ? type->second : TensorMeta()});
    }
    return found;
  };
  ProgramSummary summary{source.format, entries(source.inputs), entries(source.outputs), entries(source.weights)};
  count_operations(source.body, summary.operators);
  for (const auto& [type, count] : summary.operators) {
    if (!is_control_flow(source.format, type) && find_translation(source.format, type) == nullptr) {
      summary.missing.push_back(type);
    }
  }
  return summary;
}

Program translate(const Source& source, const std::string& path) {
  const ProgramSummary summary = summarize(source);
  check(summary.missing.empty(), ErrorKind::unimplemented, "it uses operators of Paddle's that Sampan lacks: {}.",
        summary.missing);
  int64_t operation_count = 0;
  for (const auto& [type, count] : summary.operators) operation_count += count;
  return Translator(source, path, operation_count).translate();
}

}  // namespace sampan::formats::paddle
