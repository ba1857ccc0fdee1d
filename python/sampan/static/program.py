"""Programs, and which of them a thread is building."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from sampan import _core
from sampan._core import Tensor
from sampan.framework import mode
from sampan.framework.parameter import Parameter
from sampan.static.block import Block
from sampan.static.declarations import Declaration, describe
from sampan.static.dense_tensor import tensor_of
from sampan.static.scope import Scope, global_scope

if TYPE_CHECKING:
    from sampan.static.executor import _PreparedRun

_programs: weakref.WeakSet[Program] = weakref.WeakSet()


class Program:
    """A graph that operators add to in static mode, and that an `Executor` runs."""

    def __init__(self) -> None:
        self._tracer = _core.Tracer(hand_built=True)
        self._feeds: dict[str, Tensor] = {}
        self._every_feed: list[Tensor] = []  # also those whose name a later one has, which are fed alike
        self._named: dict[str, Tensor] = {}
        self._declared: dict[str, Declaration] = {}  # made while this was the main program
        self._initialized: dict[str, Declaration] = {}  # made while this was the startup program
        self._training_values: list[tuple[int, int]] = []  # each value that an update gave, and the one it replaced
        self._updates_are_hidden = False  # a clone cannot find the values above that lie inside a region
        self._before_run: list[Callable[[], None]] = []
        self._offsets: dict[Tensor, Tensor] = {}  # of sequences, by the unknown number of rows that they divide
        self._source: tuple[Program, _core.TraceCopy] | None = None  # for a clone
        self._runs: dict[tuple[Any, ...], _PreparedRun] = {}
        self._runs_version = 0
        self.random_seed = 0
        _programs.add(self)

    @property
    def random_seed(self) -> int:
        """If not 0, the seed of a stream of random numbers that this program's runs have to themselves."""
        return self._random_state[0]

    @random_seed.setter
    def random_seed(self, seed: int) -> None:
        if not isinstance(seed, int):
            raise ValueError(f"random_seed must be an integer, but is {seed!r}.")
        self._random_state = seed % 2**64, 0

    def global_seed(self, seed: int = 0) -> None:
        """Set `random_seed`."""
        self.random_seed = seed

    # Its variables.

    def _add_feed(self, feed: Tensor, attributes: Mapping[str, Any]) -> Tensor:
        vars(feed).update(attributes)
        self._feeds[feed.name] = feed
        self._every_feed.append(feed)
        return feed

    def _inputs(self) -> list[Tensor]:
        return [tensor for tensor, _, _ in _core.trace_inputs(self._tracer)]

    def _persistables(self) -> list[Tensor]:
        declared = [declaration.tensor for declaration in (*self._declared.values(), *self._initialized.values())]
        captured = [tensor for tensor in self._inputs() if not tensor._is_traced and tensor.persistable]
        return list({tensor.name: tensor for tensor in (*declared, *captured)}.values())

    def _own(self, variable: Tensor) -> Tensor | None:
        """The tensor that ``variable`` is here: itself, or in a clone, its counterpart."""
        if not variable._is_traced or _core.value_number(self._tracer, variable) >= 0:
            return variable
        if self._source is None:
            return None
        source, copy = self._source
        original = source._own(variable)
        return None if original is None else copy.get(_core.value_number(source._tracer, original))

    def _lookup(self, name: str) -> Tensor | None:
        found = self._feeds.get(name, self._named.get(name))
        if found is None:
            found = next((tensor for tensor in self._persistables() if tensor.name == name), None)
        if found is None and self._source is not None:
            found = self._source[0]._lookup(name)
        return None if found is None else self._own(found)

    def _variable(self, item: Tensor | str) -> Tensor:
        if not isinstance(item, (Tensor, str)):
            raise TypeError(f"expected a variable or its name, but got {type(item).__name__}.")
        found = self._lookup(item) if isinstance(item, str) else self._own(item)
        if found is None and isinstance(item, str):
            raise ValueError(f"the program has no variable named {item!r}.")
        if found is None:
            assert isinstance(item, Tensor)
            later = ", or was made after this one was cloned" if self._source else ""
            raise ValueError(f"{describe(item)} belongs to another program{later}.")
        return found

    def parameters(self) -> list[Parameter]:
        """The parameters that were made in this program or that it uses."""
        return [tensor for tensor in self._persistables() if isinstance(tensor, Parameter)]

    all_parameters = parameters

    def list_vars(self) -> list[Tensor]:
        """The feeds, the persistable variables, and the others that have been given or asked for a name."""
        return list(dict.fromkeys([*self._feeds.values(), *self._persistables(), *self._named.values()]))

    def state_dict(self, mode: str = "all", scope: Scope | None = None) -> dict[str, Tensor]:
        """The live values in ``scope`` of the parameters ("param"), the other persistables ("opt") or both ("all")."""
        if mode not in ("param", "opt", "all"):
            raise ValueError(f"state_dict: mode must be 'param', 'opt' or 'all', but is {mode!r}.")
        return {
            tensor.name: (scope or global_scope())._value_of(tensor)
            for tensor in self._persistables()
            if tensor.persistable and (mode == "all" or isinstance(tensor, Parameter) == (mode == "param"))
        }

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: Scope | None = None) -> list[str]:
        """Copy values into ``scope`` by name, or raise and change nothing. Returns the names that no variable has."""
        variables = {tensor.name: tensor for tensor in self._persistables()}
        names = state_dict.get("StructuredToParameterName@@", {})
        given = {names.get(key, key): value for key, value in state_dict.items() if value is not names}
        values = {variables[name]: tensor_of(value) for name, value in given.items() if name in variables}
        (scope or global_scope())._set_values(values)
        return [name for name in given if name not in variables]

    # Its graph.

    @contextlib.contextmanager
    def _training_only(self) -> Iterator[None]:
        """What the block writes to persistable variables is left out of a clone for testing."""
        before = {first: latest for _, first, latest in _core.trace_inputs(self._tracer)}
        yield
        for _, first, latest in _core.trace_inputs(self._tracer):
            if latest != before.get(first, first):
                self._training_values.append((latest, before.get(first, first)))

    def clone(self, for_test: bool = False) -> Program:
        """A copy that shares the parameters, and from which this program's variables can be fetched.

        With ``for_test`` it updates no parameter, dropout drops nothing, and batch norm uses its running statistics.
        """
        if for_test and self._updates_are_hidden:
            raise NotImplementedError(
                "this clone trains inside a branch or a loop; take the clone for testing from the original."
            )
        clone = Program()
        copy = _core.TraceCopy(self._tracer, clone._tracer, for_test, self._training_values)
        clone._source = self, copy
        for feed in self._every_feed:
            clone._add_feed(clone._variable(feed), vars(feed))
        clone._declared = dict(self._declared)
        clone._initialized = dict(self._initialized)
        clone._random_state = self._random_state
        pairs = ((clone._own(rows), clone._own(offsets)) for rows, offsets in self._offsets.items())
        clone._offsets = {rows: offsets for rows, offsets in pairs if rows is not None and offsets is not None}
        if not for_test:
            clone._before_run = list(self._before_run)
            clone._updates_are_hidden = self._updates_are_hidden
            for pair in self._training_values:
                latest, earlier = (copy.get(value) for value in pair)
                if latest is not None and earlier is not None:
                    numbers = _core.value_number(clone._tracer, latest), _core.value_number(clone._tracer, earlier)
                    clone._training_values.append(numbers)
                else:
                    clone._updates_are_hidden = True
        return clone

    def __deepcopy__(self, memo: dict[int, Any]) -> Program:
        return self.clone()

    def global_block(self) -> Block:
        """The program's outermost block. Branches and loop bodies are parts of its nodes."""
        return Block(self)

    current_block = global_block

    def block(self, index: int) -> Block:
        """``blocks[index]``."""
        return self.blocks[index]

    @property
    def blocks(self) -> list[Block]:
        """The global block, which is the only one."""
        return [Block(self)]

    @property
    def num_blocks(self) -> int:
        """The length of `blocks`."""
        return 1

    def num_ops(self) -> int:
        """The number of nodes in the global block."""
        return len(_core.trace_operators(self._tracer))

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """What each input is, what the program initialises, and the graph with the line that made each node."""
        lines = [f"initialise {describe(declaration.tensor)}" for declaration in self._initialized.values()]
        for number, tensor in enumerate(self._inputs()):
            kind = "feed" if tensor._is_traced else "parameter" if isinstance(tensor, Parameter) else "state"
            lines.append(f"%{number} is the {kind} {describe(tensor)}")
        return "\n".join([*lines, _core.trace_text(self._tracer)])

    __str__ = to_string


_default_main = Program()
_default_startup = Program()


def default_main_program() -> Program:
    """The program that this thread's operators add to in static mode."""
    return mode.this_thread.main or _default_main


def default_startup_program() -> Program:
    """The program that initialises the parameters that this thread makes in static mode."""
    return mode.this_thread.startup or _default_startup


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Make these the default programs of this thread for the length of a block."""
    for program in (main_program, startup_program or main_program):
        if not isinstance(program, Program):
            raise TypeError(f"program_guard takes Programs, but got {type(program).__name__}.")
    thread = mode.this_thread
    outer = thread.main, thread.startup
    follows_main_thread = thread.static is None and mode.builds_programs()
    try:
        thread.main, thread.startup = main_program, startup_program or thread.startup
        mode.set_mode(follows_main_thread or thread.static)
        yield
    finally:
        thread.main, thread.startup = outer
        mode.set_mode(None if follows_main_thread else thread.static)


def program_being_built(function: str) -> Program:
    """The default main program, for a function that needs static mode."""
    if not mode.builds_programs():
        raise AssertionError(f"{function} is for static mode; call paddle.enable_static() first.")
    if mode.this_thread.static is None:
        mode.set_mode(True)
    return default_main_program()


def program_of(variable: Tensor) -> Program | None:
    """The program that made ``variable``, if it is a variable of one that still exists."""
    if _core.value_number(default_main_program()._tracer, variable) >= 0:
        return default_main_program()
    return next((each for each in list(_programs) if _core.value_number(each._tracer, variable) >= 0), None)


def note_name(variable: Tensor) -> None:
    """Let ``variable`` be fetched by the name that it was just given."""
    if (program := program_of(variable)) is not None:
        program._named[variable.name] = variable
