"""Running programs."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sampan import _core
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import dtype_name, is_integer
from sampan.framework.place import CardScope, PlaceLike, check_place, move_in_place
from sampan.static.compiler import CompiledProgram, as_program
from sampan.static.declarations import declaration_of, describe, type_text
from sampan.static.dense_tensor import DenseTensor, tensor_of
from sampan.static.program import Program
from sampan.static.scope import Scope, global_scope
from sampan.static.variables import OFFSETS_SUFFIX
from sampan.tensor.conversion import to_tensor

# Lists of fetches whose compiled form one program keeps.
_MOST_PREPARED_RUNS = 64


class MissingFeedError(KeyError, ValueError):
    """A run needs a variable that ``feed`` lacks."""

    __str__ = ValueError.__str__


class Update:
    """What ``minimize`` gives for its operators. Fetching it keeps the update in a run with ``use_prune``."""


def _flattened(items: Any) -> Iterator[Any]:
    if isinstance(items, (list, tuple)):
        for item in items:
            yield from _flattened(item)
    else:
        yield items


def _fed_offsets(variable: Tensor, feed: Mapping[str, Any]) -> Tensor:
    name = variable.name.removesuffix(OFFSETS_SUFFIX)
    value = feed.get(name)
    lod = value.lod() if isinstance(value, (DenseTensor, Tensor)) else []
    if len(lod) != 1:
        raise ValueError(
            f"the feed '{name}', made at {vars(variable)['_line']}, has lod_level=1, so it needs a value with one "
            f"level of sequences, as from create_lod_tensor, but got {len(lod)}."
        )
    offsets, rows = np.array(lod[0], "int64"), tensor_of(value).shape[:1]
    if offsets[:1].tolist() != [0] or offsets[-1:].tolist() != list(rows) or np.any(np.diff(offsets) < 0):
        raise ValueError(
            f"the offsets of the feed '{name}' must rise from 0 to its {list(rows)} rows, but are {lod[0]}."
        )
    return tensor_of(offsets)


def _check_integers(values: np.ndarray[Any, Any], dtype: str) -> None:
    if np.any(np.mod(values, 1)):
        raise ValueError("it has fractions.")
    limits = np.iinfo(dtype)
    if values.size and not limits.min <= values.min() <= values.max() <= limits.max:
        raise ValueError(f"it ranges from {values.min()} to {values.max()}, which {dtype} cannot hold.")


def _fed_value(variable: Tensor, feed: Mapping[str, Any]) -> Tensor:
    if variable.name.endswith(OFFSETS_SUFFIX):
        return _fed_offsets(variable, feed)
    if variable.name not in feed:
        raise MissingFeedError(f"this run needs the feed {describe(variable)}, but was given only {list(feed)}.")
    given = feed[variable.name]
    if isinstance(given, Tensor) and given._is_traced:
        raise TypeError(f"{describe(variable)} must be fed data, such as an array, but got {describe(given)}.")
    try:
        if isinstance(given, (numbers.Number, list, tuple)):  # Python's numbers have no dtype of their own
            if is_integer(variable.dtype):
                _check_integers(np.asarray(given), dtype_name(variable.dtype))
            with _core.Untraced():
                value = to_tensor(given, variable.dtype)
                value = value.reshape([1]) if value.ndim == 0 and variable.ndim == 1 else value
        else:
            value = tensor_of(given)
    except ValueError as error:
        raise ValueError(f"{describe(variable)} cannot be fed this {type(given).__name__}: {error}") from None
    if value.dtype is not variable.dtype:
        raise ValueError(f"{describe(variable)} was fed {dtype_name(value.dtype)}, which is another dtype.")
    if not value._has_meta_of(variable):
        raise ValueError(f"{describe(variable)} was fed the shape {list(value.shape)}, which does not fit.")
    return value


class _PreparedRun:
    """A program compiled for one list of fetches."""

    def __init__(self, program: Program, fetches: Sequence[Any], prune: bool) -> None:
        outputs = [program._variable(item) for item in fetches if not isinstance(item, Update)]
        for output in outputs:
            if output._is_list:
                raise TypeError(f"the tensor array {describe(output)} cannot be fetched; join or read it first.")
        # The offsets of sequences come back after the outputs.
        self.count = len(outputs)
        self.offsets: dict[int, int] = {}
        for position in range(self.count):
            if (offsets := self._offsets_of(program, outputs[position])) is not None:
                self.offsets[position] = len(outputs)
                outputs.append(offsets)
        self.run = _core.ProgramRun(program._tracer, outputs, prune and self.count == len(fetches))
        inputs = program._inputs()
        self.inputs = [inputs[position] for position in self.run.inputs]
        self.feeds = [(position, item.name) for position, item in enumerate(self.inputs) if item._is_traced]
        self._bound: tuple[int, int, list[Any]] = -1, -1, []

    @staticmethod
    def _offsets_of(program: Program, output: Tensor) -> Tensor | None:
        offsets = vars(output).get("_offsets")
        if offsets is None and program._offsets and output.ndim > 0 and output.shape[0] == -1:
            with program._tracer:
                offsets = program._offsets.get(dims_of(output)[0])
        return None if offsets is None else program._own(offsets)

    def __call__(self, feed: Mapping[str, Any], scope: Scope, to_arrays: bool, card: int) -> list[Any]:
        version, bound_card, state = self._bound
        if version != scope._version or bound_card != card:
            state = [item if item._is_traced else scope._value_of(item) for item in self.inputs]
            with _core.Untraced():
                for item, value in zip(self.inputs, state, strict=True):
                    if not item._is_traced and declaration_of(item) is not None:
                        move_in_place(value, card)
            self._bound = scope._version, card, state
        arguments = state.copy()
        for position, name in self.feeds:
            arguments[position] = feed.get(name)
        results = self.run(arguments, to_arrays)
        if results is None:
            results = self.run(self._checked(arguments, feed), to_arrays)
            assert results is not None
        if to_arrays:
            return results[: self.count]
        lods = {position: [results[source].tolist()] for position, source in self.offsets.items()}
        return [DenseTensor(results[position], lods.get(position, ())) for position in range(self.count)]

    def _checked(self, arguments: list[Any], feed: Mapping[str, Any]) -> list[Tensor]:
        for variable, value in zip(self.inputs, arguments, strict=True):
            if not variable._is_traced and not value._has_meta_of(variable):
                raise ValueError(f"{describe(variable)} has a value in the scope that is {type_text(value)}.")
        pairs = zip(self.inputs, arguments, strict=True)
        return [_fed_value(variable, feed) if variable._is_traced else value for variable, value in pairs]


def _prepare(program: Program, fetch_list: Any, prune: bool) -> _PreparedRun:
    key = (prune, *_flattened(fetch_list))
    for item in key[1:]:
        if not isinstance(item, (Tensor, str, Update)):
            raise TypeError(f"fetch_list holds variables and their names, but one item is {type(item).__name__}.")
    if program._runs_version != _core.trace_version(program._tracer) or len(program._runs) == _MOST_PREPARED_RUNS:
        program._runs.clear()
    prepared = program._runs.get(key) or _PreparedRun(program, key[1:], prune)
    program._runs[key] = prepared
    # Read afterwards, since preparing may add a node, such as a view made again, that changes no other run.
    program._runs_version = _core.trace_version(program._tracer)
    return prepared


def _check_extra_feeds(program: Program, feed: Mapping[str, Any]) -> None:
    for name in feed.keys() - program._feeds.keys():
        if not isinstance(name, str):
            raise TypeError(f"the keys of feed are names, but one is a {type(name).__name__}.")
        if (variable := program._lookup(name)) is not None:
            raise ValueError(f"only what static.data made can be fed, and not {describe(variable)}.")


class Executor:
    """Runs programs, in either mode and from any thread. The variables that a run reads move to ``place``."""

    def __init__(self, place: PlaceLike | None = None) -> None:
        self.place = check_place(place)
        self._closed = False

    def close(self) -> None:
        """Refuse further runs."""
        self._closed = True

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Run ``program``, by default the default main one, and return the value of each of ``fetch_list``.

        A run computes the fetches, the writes to persistable variables and the effects, and needs only the feeds that
        those read. With ``use_prune`` it computes the fetches alone, unless the operators that ``minimize`` returned
        are among them. The compiled form is always cached.
        """
        if self._closed:
            raise RuntimeError("this Executor has been closed.")
        card = self.place._card
        if card != _core.current_card():
            with CardScope(card):
                return Executor.run(
                    self, program, feed, fetch_list, "feed", "fetch", scope, return_numpy, False, use_prune
                )
        if type(program) is not Program:
            program = as_program(program)
        if type(feed) is not dict:
            feed = self._feed_of(feed)
        if scope is None:
            scope = global_scope()
        if fetch_list is None:
            fetch_list = ()
        prepared = None
        if program._runs_version == _core.trace_version(program._tracer) and type(fetch_list) in (list, tuple):
            try:
                prepared = program._runs.get((use_prune, *fetch_list))
            except TypeError:  # nested lists
                prepared = None
        if prepared is None:
            prepared = _prepare(program, fetch_list, use_prune)
        if not feed.keys() <= program._feeds.keys():
            _check_extra_feeds(program, feed)
        for refresh in program._before_run:
            refresh()
        if not (program._initialized or program._random_state[0]):
            return prepared(feed, scope, return_numpy, card)

        with _core.Untraced():
            shared_state = _core.random_state() if program.random_seed else None
            try:
                if shared_state is not None:
                    _core.set_random_state(*program._random_state)
                for declaration in program._initialized.values():
                    declaration.initialize(scope)
                return prepared(feed, scope, return_numpy, card)
            finally:
                if shared_state is not None:
                    program._random_state = _core.random_state()
                    _core.set_random_state(*shared_state)

    @staticmethod
    def _feed_of(feed: object) -> dict[str, Any]:
        if isinstance(feed, (list, tuple)) and len(feed) == 1:  # one for each device
            feed = feed[0]
        if not isinstance(feed, Mapping | None):
            raise TypeError(f"feed must be a dict from names to values, but got {type(feed).__name__}.")
        return dict(feed or {})
