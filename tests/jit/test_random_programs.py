"""Random functions made of the constructs that convert. Each equals its eager self, or is refused."""

import linecache
import random
import textwrap
import warnings

from hypothesis import event, given
from hypothesis import strategies as st

import sampan
from sampan import jit
from sampan._core import TraceError
from tests.jit.harness import assert_same, count, floats, negative, observe, open_specs, positive

CALLS = [(positive(3, 2), count(2)), (negative(3, 2), count(0)), (floats(4, 2), count(3)), (floats(2, 2), count(1))]

START = """
def f(x, n):
    a, b, k, flag = x[0] * 1, x[1] + 0.3, 1, False
    items, table, maybe = [x[0] * 2], {"t": x[1] * 1, "k": 0}, None
    pairs, kept, late = [(x[0] + 1, 0)], [x[1] * 3], None
    del late
    def bump(v):
        nonlocal k
        if v.sum() > 0.1:
            k = k + 1
            return v * 0.5
        return v - 0.25
"""
END = "return a, b, k, flag, table, pairs, sampan.stack(items), a if maybe is None else maybe"

# A grammar. In a rule, <name> is replaced by one of that name's rules; the first is the one that ends soonest.
GRAMMAR = {
    "tensor": [
        *("<variable>", "<variable>", "x[0]", "items[-1]", "items[0]", "table['t']", "(<tensor> + <tensor>)"),
        *("(<tensor> * 0.7)", "sampan.tanh(<tensor>)", "(<tensor> - <int> * 0.1)", "bump(<tensor>)"),
        *("(<tensor> if <condition> else <tensor>)", "items[<int> % len(items)]", "x[<int> % len(x)]"),
        *("sum(r * 0.3 for r in x)", "max(<tensor>, <tensor>, key=lambda t: t.sum())", "sampan.rand([2])"),
    ],
    "variable": ["a", "b"],
    "int": ["k", "2", "len(items)", "table['k']", "(<int> + 1)", "int(n)", "min(<int>, 3)", "int(<condition>)"],
    "condition": [
        *("(<tensor>.sum() > 0.13)", "(<tensor>.max() < 0.61)", "flag", "(<int> > 1)", "(n > 1)", "(maybe is None)"),
        *("(not <condition>)", "(<condition> and <condition>)", "(<condition> or <condition>)"),
        *("(-0.3 < <tensor>.mean() < 0.4)", "(<int> in (1, 3))", "any(r.sum() > 1 for r in items)"),
    ],
    "simple": [
        *("<variable> = <tensor>", "<variable> = <tensor>", "a, b = b, a", "<variable> += <tensor>", "k += 1"),
        *(
            "k = <int>",
            "flag = bool(<condition>)",
            "items.append(<tensor>)",
            "table['t'] = <tensor>",
            "maybe = <tensor>",
        ),
        *("table['k'] += 1", "items[0] = <tensor>", "a = items.pop() if len(items) > 1 else a", "late = <tensor>"),
        *("items.extend([r + 1 for r in x if r.sum() > 0][:2])", "assert <condition> or k < 4, 'failed'"),
        *("a = a * 1; a[0] = 0.5", "b = b + 0; b.scale_(0.5)", "a.scale_(0.9)", "b = b + late", "maybe = None"),
        *(
            "pairs.append((<tensor>, <int>))",
            "b, k = pairs[-1]",
            "table = dict(table, t=<tensor>)",
            "items = items[-2:]",
            "kept = items",
            "b = b + kept[-1]",
        ),
    ],
    "items": [
        *("i in range(n)", "i in range(2)", "i, row in enumerate(x)", "row in reversed(x)", "i in range(n, 0, -1)"),
        *("row, other in zip(x, items[:2])", "row in [a, b]"),
    ],
}


class Writer:
    def __init__(self, choices):
        self.choices, self.loops = choices, 0

    def expand(self, text, depth=2):
        for name, rules in GRAMMAR.items():
            while f"<{name}>" in text:
                rule = self.choices.choice(rules) if depth > 0 else rules[0]
                text = text.replace(f"<{name}>", self.expand(rule, depth - 1), 1)
        return text

    def block(self, depth, in_loop):
        statements = [self.statement(depth, in_loop) for _ in range(self.choices.randint(1, 3))]
        return textwrap.indent("\n".join(statements), "    ")

    def statement(self, depth, in_loop):
        kinds = ["simple"] * 4 + ["if", "if", "for", "while", "jump", "finally"] * (depth > 0)
        kind, condition = self.choices.choice(kinds), self.expand("<condition>")
        if kind == "simple":
            return self.expand("<simple>", 3)
        if kind == "jump":
            jumps = [END, "raise ValueError('stop')", *["break", "continue"] * 2 * in_loop]
            return f"if {condition}:\n    {self.expand('<simple>')}\n    {self.choices.choice(jumps)}"
        if kind == "finally":
            return f"try:\n{self.block(depth - 1, in_loop)}\nfinally:\n    k += 1"
        orelse = f"\nelse:\n{self.block(depth - 1, in_loop)}" if self.choices.random() < 0.4 else ""
        if kind == "if":
            return f"if {condition}:\n{self.block(depth - 1, in_loop)}{orelse}"
        if kind == "for":
            items = self.expand("<items>")
            use = "a = a + row * 0.2" if "row" in items else "b = b + i * 0.1"
            return f"for {items}:\n    {use}\n{self.block(depth - 1, True)}{orelse}"
        self.loops += 1
        fuel = f"fuel{self.loops}"
        return f"{fuel} = 0\nwhile {fuel} < 3 and {condition}:\n    {fuel} += 1\n{self.block(depth - 1, True)}{orelse}"


def random_function(seed):
    writer = Writer(random.Random(seed))
    source = f"{START}{writer.block(2, False)}\n{writer.block(2, False)}\n    {END}\n"
    name, scope = f"<program {seed}>", {"sampan": sampan}
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    exec(compile(source, name, "exec"), scope)
    return scope["f"], source


def outcome_of(seed):
    """ "same" or "refused". Anything else fails."""
    function, source = random_function(seed)
    converted = jit.to_static(function, input_spec=open_specs(CALLS) if seed % 2 else None, full_graph=seed % 3 > 0)
    grad = "a.scale_" not in source  # which eager code may refuse, where a graph has nothing to refuse
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for call in CALLS:
            try:
                wanted = observe(function, call, grad)
                assert_same(observe(converted, call, grad), wanted)
            except TraceError:
                assert seed % 3 > 0, source
                return "refused"
            except Exception as error:
                raise AssertionError(f"for {call}:\n{source}") from error
    return "same" if converted.get_traced_count() else "refused"


@given(st.integers(0, 2**32))
def test_converted_function_equals_eager_or_is_refused(seed):
    event(outcome_of(seed))


def test_most_are_not_refused():
    outcomes = [outcome_of(seed) for seed in range(30)]
    assert outcomes.count("same") >= 24
