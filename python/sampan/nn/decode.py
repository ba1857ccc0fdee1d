"""Decoding step by step until every sequence has ended, and beam search as one way to take a step."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DType, bool_, int64
from sampan.nn import functional as F
from sampan.nn._stepping import choose_rows, run_steps, swap_first_axes
from sampan.tensor._precision import LARGEST_FINITE
from sampan.tensor._sizes import Size
from sampan.utils.layers_utils import flatten, map_structure

__all__ = ["BeamSearchDecoder", "dynamic_decode"]


class Decoder:
    """What `dynamic_decode` drives."""

    def initialize(self, inits: Any) -> tuple[Any, Any, Tensor]:
        """The first step's inputs and states, and which sequences have ended already."""
        raise NotImplementedError(f"{type(self).__name__} must define initialize().")

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Tensor]:
        """This step's outputs, the next one's states and inputs, and which sequences end here."""
        raise NotImplementedError(f"{type(self).__name__} must define step().")

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """The results, from the outputs of all steps, time first. A subclass need not define it."""
        raise NotImplementedError(f"{type(self).__name__} does not define finalize().")

    @property
    def tracks_own_finished(self) -> bool:
        """Whether `step` reports all sequences that have ended so far, as it must if it reorders them."""
        return False


class _BeamOutput(NamedTuple):
    scores: Tensor
    predicted_ids: Tensor
    parent_ids: Tensor


class _BeamState(NamedTuple):
    cell_states: Any
    log_probs: Tensor
    finished: Tensor
    lengths: Tensor


def _only_at(index: int, size: Size, dtype: DType) -> Tensor:
    """Log probabilities that rule out all but one choice. They are finite, so that sums of them keep their order."""
    return (_ops.arange(0, size, 1, int64) != index).astype(dtype) * -min(1e9, LARGEST_FINITE[dtype] / 4)


class BeamSearchDecoder(Decoder):
    """Keeps, for each item of a batch, the ``beam_size`` likeliest token sequences so far.

    A step passes the last tokens through ``embedding_fn``, ``cell`` and ``output_fn``, which gives logits. The cell
    sees a batch of ``batch * beam_size``. `dynamic_decode` returns the tokens as ``[batch, steps, beam_size]``, best
    first.
    """

    OutputWrapper = _BeamOutput
    StateWrapper = _BeamState

    def __init__(
        self,
        cell: Callable[..., Any],
        start_token: int,
        end_token: int,
        beam_size: int,
        embedding_fn: Callable[[Tensor], Any] | None = None,
        output_fn: Callable[[Any], Tensor] | None = None,
    ) -> None:
        self.cell = cell
        self.embedding_fn = embedding_fn
        self.output_fn = output_fn
        self.start_token = start_token
        self.end_token = end_token
        self.beam_size = beam_size

    @staticmethod
    def tile_beam_merge_with_batch(x: Tensor, beam_size: int) -> Tensor:
        """Repeat each row ``beam_size`` times, as the cell needs of what it reads besides its inputs and states."""
        return _ops.flatten(_ops.expand(_ops.unsqueeze(x, [1]), [dims_of(x)[0], beam_size, *dims_of(x)[1:]]), 0, 1)

    def _split_batch_beams(self, x: Tensor) -> Tensor:
        return _ops.reshape(x, [dims_of(x)[0] // self.beam_size, self.beam_size, *dims_of(x)[1:]])

    def _merge_batch_beams(self, x: Tensor) -> Tensor:
        return _ops.flatten(x, 0, 1)

    def _expand_to_beam_size(self, x: Tensor) -> Tensor:
        return _ops.expand(_ops.unsqueeze(x, [1]), [dims_of(x)[0], self.beam_size, *dims_of(x)[1:]])

    def _embedded(self, tokens: Tensor) -> Any:
        return tokens if self.embedding_fn is None else self.embedding_fn(tokens)

    def initialize(self, initial_cell_states: Any) -> tuple[Any, Any, Tensor]:
        """Start every beam from the cell's initial states. Only the first counts, or all would choose alike."""
        example = flatten(initial_cell_states)[0]
        shape = [dims_of(example)[0], self.beam_size]
        finished = _ops.full(shape, False, bool_)
        log_probs = _ops.expand(_only_at(0, self.beam_size, DType.FLOAT32), shape)
        cell_states = map_structure(self._expand_to_beam_size, initial_cell_states)
        state = self.StateWrapper(
            cell_states,
            log_probs.astype(example.dtype) if example.dtype == DType.FLOAT64 else log_probs,
            finished,
            _ops.full(shape, 0, int64),
        )
        return self._embedded(_ops.full(shape, self.start_token, int64)), state, finished

    def _beam_search_step(self, time: Tensor, logits: Tensor, next_cell_states: Any, beam_state: Any) -> Any:
        batch, _, vocabulary = dims_of(logits)
        # A beam that has ended goes on with end tokens, at no cost.
        after_end = _only_at(self.end_token, vocabulary, logits.dtype)
        choices = choose_rows(~beam_state.finished, _ops.log_softmax(logits, -1), after_end)
        totals = choices + beam_state.log_probs.unsqueeze(2)
        scores, best = _ops.topk(_ops.flatten(totals, 1, 2), self.beam_size)
        parents, tokens = best // vocabulary, best % vocabulary
        rows = _ops.arange(0, batch, 1, int64).unsqueeze(1)

        def of_parents(x: Tensor) -> Tensor:
            return _ops.index_get(x, [rows, parents], 0)

        had_ended = of_parents(beam_state.finished)
        state = self.StateWrapper(
            map_structure(of_parents, next_cell_states),
            scores,
            had_ended | (tokens == self.end_token),
            of_parents(beam_state.lengths) + (~had_ended).astype(int64),
        )
        return self.OutputWrapper(scores, tokens, parents), state

    def step(self, time: Tensor, inputs: Any, states: Any, **kwargs: Any) -> tuple[Any, Any, Any, Tensor]:
        """Extend every beam by every token, and keep the best."""
        merged = map_structure(self._merge_batch_beams, (inputs, states.cell_states))
        outputs, cell_states = map_structure(self._split_batch_beams, self.cell(*merged, **kwargs))
        logits = outputs if self.output_fn is None else self.output_fn(outputs)
        output, state = self._beam_search_step(time, logits, cell_states, states)
        return output, state, self._embedded(output.predicted_ids), state.finished

    def finalize(self, outputs: Any, final_states: Any, sequence_lengths: Tensor) -> tuple[Any, Any]:
        """Follow each final beam back through its parents."""
        return F.gather_tree(outputs.predicted_ids, outputs.parent_ids), final_states

    @property
    def tracks_own_finished(self) -> bool:
        return True


def dynamic_decode(
    decoder: Decoder,
    inits: Any = None,
    max_step_num: int | Tensor | None = None,
    output_time_major: bool = False,
    impute_finished: bool = False,
    is_test: bool = False,
    return_length: bool = False,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Call ``decoder.step`` until all sequences have ended, or up to and including step number ``max_step_num``.

    Returns the outputs as ``[batch, steps, ...]``, the final states and, with ``return_length``, the lengths. With
    ``impute_finished`` a sequence keeps the state that it ended with. ``is_test`` is a hint about memory in Paddle.
    """

    def step(number: Size, carried: Any) -> tuple[Any, Any, Tensor | bool]:
        inputs, states, finished, lengths = carried
        outputs, next_states, inputs, ended = decoder.step(_ops.full([1], number, int64), inputs, states, **kwargs)
        if decoder.tracks_own_finished:
            lengths = getattr(next_states, "lengths", lengths)
        else:
            ended = ended | finished
            lengths = lengths + (~finished).astype(int64)
            if impute_finished:
                next_states = map_structure(lambda new, old: choose_rows(~finished, new, old), next_states, states)
        more = ~_ops.all(ended)
        if max_step_num is not None:
            more = more & (_ops.full([], number, int64) < max_step_num)
        return outputs, (inputs, next_states, ended, lengths), more

    inputs, states, finished = decoder.initialize(inits)
    outputs, (_, states, _, lengths) = run_steps(
        step, (inputs, states, finished, _ops.full(dims_of(finished), 0, int64))
    )
    with contextlib.suppress(NotImplementedError):
        outputs, states = decoder.finalize(outputs, states, lengths)
    if not output_time_major:
        outputs = map_structure(swap_first_axes, outputs)
    return (outputs, states, lengths) if return_length else (outputs, states)
