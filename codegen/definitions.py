"""The C++ definitions of a family: a table entry and a function for each operator."""

from __future__ import annotations

from codegen.cpp_text import source
from codegen.declarations import ARGUMENT_TYPES, DTYPES, FLAGS, Operator
from codegen.expressions import calls
from codegen.formulas import argument_mask, gradient_table, mask, write_back_function
from codegen.headers import signature

# These two become fields of another name or shape.
PLAIN_FLAGS = [flag for flag in FLAGS if flag not in ("composite", "effects")]


def unboxed(operator: Operator) -> list[str]:
    return [f"as<{item.stored_type}>(arguments[{i}])" for i, item in enumerate(operator.arguments)]


def collect(operator: Operator, call: str, into: str) -> str:
    return f"{into}.push_back({call});" if operator.has_one_output else f"{into} = {call};"


def kernel_thunk(operator: Operator) -> str:
    listed = ["context", *unboxed(operator)]
    if "data_dependent" in operator.flags:
        body = collect(operator, f"cpu::{operator.kernel}({', '.join(listed)})", "outputs")
    else:
        listed += ["outputs"] if operator.returns_list else [f"outputs[{i}]" for i in range(len(operator.outputs))]
        body = f"cpu::{operator.kernel}({', '.join(listed)});"
    head = f"void {operator.name}_cpu_thunk(const Context& context, const Argument* arguments, TensorList& outputs)"
    return f"{head} {{\n  {body}\n}}"


def behaviour(operator: Operator) -> tuple[list[str], list[str]]:
    """The functions that unbox arguments for hand-written code, and the table fields that point at them."""
    name, listed = operator.name, ", ".join(unboxed(operator))
    if "composite" in operator.flags:
        body = collect(operator, f"composite_{name}({listed})", "outputs")
        thunk = f"void {name}_composite_thunk(const Argument* arguments, TensorList& outputs) {{\n  {body}\n}}"
        return [thunk], [f"composite = {name}_composite_thunk"]

    body = collect(operator, f"{operator.infer}({listed})", "metas")
    code = [f"void {name}_infer_thunk(const Argument* arguments, MetaList& metas) {{\n  {body}\n}}"]
    fields = [f"infer = {name}_infer_thunk"]
    if operator.has_kernel:
        code.append(kernel_thunk(operator))
        fields.append(f"cpu_kernel = {name}_cpu_thunk")
    else:
        head = f"std::optional<Layout> {name}_view_thunk(const Argument* arguments, const Shape& shape)"
        code += [f"{head} {{\n  return view_{name}({listed}, shape);\n}}", write_back_function(operator)]
        fields += [f"view = {name}_view_thunk", f"write_back = {name}_write_back_thunk"]
    if operator.formulas:
        code.append(gradient_table(operator))
        fields.append(f"formulas = {name}_formulas")
    return code, fields


def table_entry(operator: Operator) -> str:
    name = operator.name
    code, fields = behaviour(operator)
    if operator.arguments:
        rows = [
            f'{{"{item.name}", ir::ParameterType::{ARGUMENT_TYPES[item.type].enumerator}}}'
            for item in operator.arguments
        ]
        code.append(f"constexpr ir::Parameter {name}_parameters[] = {{{', '.join(rows)}}};")
        fields.append(f"parameters = {name}_parameters")
    if defaults := [(i, item) for i, item in enumerate(operator.arguments) if item.default is not None]:
        cases = "".join(f"  if (position == {i}) return Argument({item.cpp_default});\n" for i, item in defaults)
        code.append(f"std::optional<Argument> {name}_default(size_t position) {{\n{cases}  return std::nullopt;\n}}")
        fields.append(f"default_argument = {name}_default")
    if operator.twin:
        rows = [f"{{{operator.position(key)}, {operator.outputs.index(out)}}}" for key, out in operator.targets.items()]
        code.append(f"constexpr Target {name}_twin_targets[] = {{{', '.join(rows)}}};")
        fields += [f'twin = "{operator.twin}"', f"targets = {name}_twin_targets"]

    constant = set(operator.non_differentiable)
    differentiable = [item.name for item in operator.arguments if item.is_tensor and item.name not in constant]
    flags = [flag for flag in PLAIN_FLAGS if flag in operator.flags]
    flags += ["has_effects"] * ("effects" in operator.flags) + ["overwrites"] * operator.overwrites
    flags += ["elementwise"] * (operator.elementwise is not None)
    fields += [
        f'name = "{name}"',
        f"result_count = {'ir::Schema::kAnyNumber' if operator.returns_list else len(operator.outputs)}",
        f"dtypes = {mask(map(DTYPES.index, operator.dtypes))}",
        f"promoted = {argument_mask(operator, operator.promote)}",
        f"differentiable = {argument_mask(operator, differentiable)}",
        f"constant_outputs = {mask(i for i, output in enumerate(operator.outputs) if output in constant)}",
        *(f"{flag} = true" for flag in flags),
    ]
    assignments = "".join(f"  op.{field};\n" for field in fields)
    entry = f"constexpr Operator {name}_operator = [] {{\n  Operator op;\n{assignments}  return op;\n}}();"
    return "\n".join([*code, entry])


def public_functions(operator: Operator) -> str:
    boxed = ", ".join(f"box({item.name})" for item in operator.arguments)
    suffix = "_one" if operator.has_one_output else ""
    return "\n".join(
        f"{signature(operator, name)} {{\n"
        f"  std::array<Argument, {len(operator.arguments)}> arguments{{{boxed}}};\n"
        f"  return {dispatcher}{suffix}({operator.name}_operator, arguments);\n}}"
        for name, dispatcher in ((operator.name, "dispatch"), (operator.twin, "dispatch_in_place"))
        if name
    )


def family_declaration(family: str) -> str:
    return f"extern const std::span<const Operator* const> {family}_family;"


def family_source(family: str, families: dict[str, list[Operator]], has_gradient_header: bool) -> str:
    operators = families[family]
    expressions = [formula for op in operators for _, formula in op.formulas] + [
        op.write_back or "" for op in operators
    ]
    called = calls(" ".join(expressions))
    used = [name for name, others in families.items() if name == family or called & {op.name for op in others}]
    includes = [
        f"kernels/cpu/declared/{family}.h",
        f"ops/{family}/rules.h",
        *([f"ops/{family}/gradients.h"] if has_gradient_header else []),
        *(f"sampan/ops/{name}.h" for name in ["arithmetic", "dispatch", "gradient_tools", *used]),
    ]
    listed = ", ".join(f"&{operator.name}_operator" for operator in operators)
    definitions = [
        "namespace {\n",
        *(table_entry(operator) + "\n" for operator in operators),
        f"constexpr const Operator* kOperators[] = {{{listed}}};",
        "\n}  // namespace\n",
        family_declaration(family),
        f"constinit const std::span<const Operator* const> {family}_family = kOperators;\n",
        *map(public_functions, operators),
    ]
    return "#include <array>\n\n" + source(includes, ("sampan::ops", definitions))


def families_source(families: list[str]) -> str:
    function = [
        "\nstd::vector<const Operator*> all_operators() {\n  std::vector<const Operator*> all;",
        f"  for (const auto& family : {{{', '.join(f'{family}_family' for family in families)}}}) {{",
        "    all.insert(all.end(), family.begin(), family.end());\n  }\n  return all;\n}",
    ]
    return source(["sampan/ops/registry.h"], ("sampan::ops", [*map(family_declaration, families), *function]))
