"""`sampan check`: says what this installation has, and trains a small net on each kind of device."""

from __future__ import annotations

import argparse
import importlib.metadata
import platform

import numpy as np

import sampan
from sampan import _core
from sampan._command import stand_in

_RATE = 0.1


def _release() -> str:
    try:
        return importlib.metadata.version("sampan")
    except importlib.metadata.PackageNotFoundError:
        return "from a source tree"


def _print_gpus() -> int:
    """Returns how many can be used."""
    try:
        _core.require_card(0)
    except ValueError as error:
        print(f"gpu       none: {str(error).partition(': ')[2]}")
        return 0
    for card in range(_core.card_count()):
        about = sampan.device.cuda.get_device_properties(card)
        memory = f"{about.total_memory / 2**30:.1f} GiB"
        print(f"gpu:{card:<6}{about.name}, {memory}, compute capability {about.major}.{about.minor}")
    if missing := _core.missing_gpu_libraries():
        print(f"missing   {missing}")
    return sampan.device.cuda.device_count()


def _train_a_step(device: str, as_graph: bool) -> None:
    """Raises unless a step of gradient descent on a linear layer gives the weights that NumPy works out."""
    sampan.set_device(device)
    x, y = np.random.default_rng(0).normal(size=(2, 32, 16)).astype("float32")
    layer = sampan.nn.Linear(16, 16, bias_attr=False)
    before = layer.weight.numpy().copy()
    optimizer = sampan.optimizer.SGD(_RATE, parameters=layer.parameters())
    net = sampan.jit.to_static(layer, full_graph=True) if as_graph else layer
    sampan.nn.functional.mse_loss(net(sampan.to_tensor(x)), sampan.to_tensor(y)).backward()
    optimizer.step()
    error = np.abs(layer.weight.numpy() - (before - _RATE * 2 * x.T @ (x @ before - y) / y.size)).max()
    if not error < 1e-4:
        mode = "as a graph" if as_graph else "eagerly"
        raise RuntimeError(f"a training step on {device}, {mode}, left weights that are off by {error:.3g}.")


def _run(arguments: argparse.Namespace) -> int:
    print(f"version   Sampan {_release()}, with the API of Paddle {sampan.version.full_version}")
    print(f"python    {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"cpu       {_core.active_isa()}, of {', '.join(_core.supported_isas())}")
    print(f"threads   {_core.thread_count()}")
    print(f"stand-in  {'installed' if stand_in.is_installed() else 'not installed'}")
    for device in ["cpu", "gpu:0"] if _print_gpus() else ["cpu"]:
        for as_graph in (False, True):
            _train_a_step(device, as_graph)
        print(f"training  works on {device}, eagerly and as a graph")
    return 0


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "print the version, instruction set, threads and GPUs, and run a training step"
    commands.add_parser("check", help=summary, description=summary).set_defaults(action=_run)
