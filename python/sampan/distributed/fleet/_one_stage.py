"""Models that are written for a pipeline, run as its only stage."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

import sampan
from sampan._core import Tensor
from sampan.distributed.fleet.base.distributed_strategy import DistributedStrategy
from sampan.distributed.fleet.base.topology import HybridCommunicateGroup
from sampan.distributed.fleet.recompute.recompute import recompute
from sampan.distributed.parallel import DataParallel, sync_params_buffers
from sampan.nn import Layer, LayerDict
from sampan.utils.layers_utils import map_structure


class LayerDesc:
    """A layer's class and arguments, from which `PipelineLayer` builds it."""

    def __init__(self, layer_func_or_spec: type[Layer], *inputs: Any, **kwargs: Any) -> None:
        if not (isinstance(layer_func_or_spec, type) and issubclass(layer_func_or_spec, Layer)):
            raise TypeError(f"{type(self).__name__} needs a subclass of Layer, but got {layer_func_or_spec!r}.")
        self.layer_func, self.inputs, self.kwargs = layer_func_or_spec, inputs, kwargs

    def build_layer(self) -> Layer:
        """A new layer."""
        return self.layer_func(*self.inputs, **self.kwargs)


class SharedLayerDesc(LayerDesc):
    """All descriptions with one ``key`` mean the layer that the first builds.

    It is called as ``forward_func(layer, x)``, if that is given.
    """

    def __init__(
        self,
        key: str,
        layer_func: type[Layer],
        forward_func: Callable[..., Any] | None = None,
        shared_weight_attr: str | Sequence[str] = "weight",
        *inputs: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(layer_func, *inputs, **kwargs)
        self.layer_name, self.forward_func = key, forward_func
        self.shared_weight_attr = [shared_weight_attr] if isinstance(shared_weight_attr, str) else shared_weight_attr


class PipelineLayer(Layer):
    """Layers, their descriptions and functions, called in turn. More stages than one are refused.

    With a ``recompute_interval``, each run of so many is under `recompute`.
    """

    def __init__(
        self,
        layers: Iterable[LayerDesc | Callable[..., Any]],
        num_stages: int | None = None,
        topology: Any = None,
        loss_fn: Callable[..., Tensor] | Sequence[Callable[..., Tensor]] | None = None,
        seg_method: Any = "uniform",
        recompute_interval: int = 0,
        recompute_ctx: dict[str, Any] | None = None,
        num_virtual_pipeline_stages: int | None = None,
        use_cudagraph: bool = False,
        use_dualpipev: bool = False,
    ) -> None:
        super().__init__()
        if num_stages is None and topology is None:
            raise ValueError("PipelineLayer needs num_stages or a topology.")
        stages = topology.get_dim_size("pipe") if num_stages is None else num_stages
        stages *= (num_virtual_pipeline_stages or 1) * (2 if use_dualpipev else 1)
        if stages != 1:
            raise NotImplementedError(f"A pipeline of {stages} stages is not offered; it can have only one.")
        if recompute_interval < 0:
            raise ValueError(f"recompute_interval must not be negative, but is {recompute_interval}.")
        self._loss_fn = list(loss_fn) if isinstance(loss_fn, Sequence) else [loss_fn]
        self._recompute_interval = recompute_interval
        self._layers_desc = list(layers)
        self.shared_layers = LayerDict()
        self.run_function = [self._step(index, item) for index, item in enumerate(self._layers_desc)]

    def _step(self, index: int, item: LayerDesc | Callable[..., Any]) -> Callable[..., Any]:
        if not isinstance(item, SharedLayerDesc):
            step = item.build_layer() if isinstance(item, LayerDesc) else item
            if isinstance(step, Layer):
                self.add_sublayer(str(index), step)
            return step
        if item.layer_name not in self.shared_layers:
            self.shared_layers[item.layer_name] = item.build_layer()
        layer: Layer = self.shared_layers[item.layer_name]
        if item.forward_func is None and not isinstance(layer, item.layer_func):
            raise NotImplementedError(
                f"The shared layer {item.layer_name!r} is a {type(layer).__name__}, so it cannot also be a "
                f"{item.layer_func.__name__}. Give the second description a forward_func."
            )
        return layer if item.forward_func is None else functools.partial(item.forward_func, layer)

    def _run(self, start: int, stop: int | None, x: Any) -> Any:
        for step in self.run_function[start:stop]:
            x = step(x)
        return x

    def forward(self, input: Any, chunk_id: int | None = None) -> Any:
        if chunk_id:
            raise ValueError(f"The pipeline has one chunk, but chunk_id is {chunk_id}.")
        if not self._recompute_interval:
            return self._run(0, None, input)
        for start in range(0, len(self.run_function), self._recompute_interval):
            input = recompute(self._run, start, start + self._recompute_interval, input)
        return input


class PipelineParallel(DataParallel):
    """Runs a `PipelineLayer` on a batch in ``strategy.pipeline_configs["accumulate_steps"]`` equal parts."""

    _layers: PipelineLayer

    def __init__(self, layers: PipelineLayer, hcg: HybridCommunicateGroup, strategy: DistributedStrategy) -> None:
        if not isinstance(layers, PipelineLayer):
            raise TypeError(f"PipelineParallel wraps a PipelineLayer, but got a {type(layers).__name__}.")
        sync_params_buffers(layers, hcg._model, hcg._model.ranks[0], is_model_parallel=True)
        super().__init__(layers, group=hcg._replicas)
        self.accumulate_steps: int = strategy.pipeline_configs.get("accumulate_steps", 1)

    def _part(self, value: Any, index: int) -> Any:
        if isinstance(value, list) and len(value) == self.accumulate_steps:  # the parts, cut beforehand
            return value[index]
        if isinstance(value, np.ndarray):
            raise TypeError("A pipeline's batch must hold tensors, but it has a NumPy array.")
        if isinstance(value, dict):
            return {key: self._part(item, index) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return getattr(value, "_make", type(value))(self._part(item, index) for item in value)
        return value.split(self.accumulate_steps)[index] if isinstance(value, Tensor) else value

    def _parts(self, data: Any) -> Iterator[Any]:
        for index in range(self.accumulate_steps):
            if not isinstance(data, Iterator):
                yield [self._part(value, index) for value in data]
            elif (part := next(data, None)) is not None:
                yield part
            else:
                raise ValueError(f"accumulate_steps is {self.accumulate_steps}, but the data ends after {index} parts.")

    def _loss(self, part: Any, loss_fn_idx: int) -> Tensor:
        if (loss_fn := self._layers._loss_fn[loss_fn_idx]) is None:
            raise AssertionError("The PipelineLayer was given no loss_fn.")
        inputs, labels = part
        return loss_fn(self._layers(inputs), labels)

    def train_batch(
        self,
        data: Any,
        optimizer: Any,
        lr_scheduler: Any = None,
        scaler: Any = None,
        loss_fn_idx: int = 0,
        return_micro_batch_loss: bool = False,
    ) -> Tensor:
        """Take one step on ``data``, and return the parts' mean loss, or each one's.

        ``data`` is a pair of inputs and labels, in which a list has an item for each part, or an iterator over pairs.
        """
        self.train()
        losses = []
        for count, part in enumerate(self._parts(data), 1):
            with self.no_sync() if count < self.accumulate_steps else contextlib.nullcontext():
                loss = self._loss(part, loss_fn_idx)
                share = loss / self.accumulate_steps
                (share if scaler is None else scaler.scale(share)).backward()
            losses.append(loss.detach())
        if scaler is None:
            optimizer.step()
        else:
            scaler.step(optimizer)
            scaler.update()
        optimizer.clear_grad()
        if lr_scheduler is not None:
            lr_scheduler.step()
        return sampan.stack(losses) if return_micro_batch_loss else sampan.stack(losses).mean(0)

    def eval_batch(
        self, data: Any, compute_loss: bool = False, loss_fn_idx: int = 0, return_host_tensor: bool = False
    ) -> Any:
        """The list of the parts' outputs, or with ``compute_loss`` their mean loss."""
        self.eval()
        result: Any
        with sampan.no_grad():
            if compute_loss:
                result = sampan.stack([self._loss(part, loss_fn_idx) for part in self._parts(data)]).mean(0)
            else:
                result = [self._layers(part[0]) for part in self._parts(data)]
        return map_structure(lambda x: x.cpu(), result) if return_host_tensor else result
