"""The workloads in JAX, each step compiled whole. A model is a function that asks for its parameters by name."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

import workloads
from workloads import Step, batches, initial_value, normal

LIBRARY = jax


class Net:
    def __init__(self, parameters: dict[str, Any], training: bool) -> None:
        self.parameters, self.training = parameters, training

    def get(self, name: str, *shape: int) -> Any:
        """Made on first use, with the outputs last as JAX's libraries have them."""
        if name not in self.parameters:
            value = initial_value(name, shape)
            self.parameters[name] = value.transpose(2, 3, 1, 0) if value.ndim == 4 else value.T
        return self.parameters[name]

    def linear(self, name: str, x: Any, outputs: int) -> Any:
        return x @ self.get(f"{name}.weight", outputs, x.shape[-1]) + self.get(f"{name}.bias", outputs)

    def conv(self, name: str, x: Any, outputs: int, taps: int, stride: int, padding: int) -> Any:
        filters = self.get(f"{name}.weight", outputs, x.shape[-1], taps, taps)
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, filters, (stride,) * 2, [(padding,) * 2] * 2, dimension_numbers=layout)

    def affine(self, name: str, x: Any) -> Any:
        return x * self.get(f"{name}.weight", x.shape[-1]) + self.get(f"{name}.bias", x.shape[-1])

    def conv_norm(self, conv: str, norm: str, x: Any, outputs: int, taps: int, stride: int) -> Any:
        """The running statistics are the initial ones, and are not kept up."""
        x = self.conv(conv, x, outputs, taps, stride, taps // 2)
        return self.affine(norm, jax.nn.standardize(x, (0, 1, 2)) if self.training else x * (1 + 1e-5) ** -0.5)


def max_pool(x: Any, size: int, padding: int) -> Any:
    margins = [(0, 0), (padding, padding), (padding, padding), (0, 0)]
    return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, size, size, 1), (1, 2, 2, 1), margins)


def dense_layers(net: Net, x: Any, first: int, widths: list[int]) -> Any:
    for i, width in enumerate(widths):
        x = net.linear(str(first + 2 * i), jax.nn.relu(x) if i else x, width)
    return x


def lenet(net: Net, x: Any) -> Any:
    x = x.transpose(0, 2, 3, 1)
    for name, outputs, padding in [("0", 6, 2), ("3", 16, 0)]:
        x = max_pool(jax.nn.relu(net.conv(name, x, outputs, 5, 1, padding) + net.get(f"{name}.bias", outputs)), 2, 0)
    return dense_layers(net, x.transpose(0, 3, 1, 2).reshape(len(x), -1), 7, [120, 84, 10])


def lstm(net: Net, x: Any) -> Any:
    recurrent = net.get("body.weight_hh_l0", 1024, 256)
    bias = net.get("body.bias_ih_l0", 1024) + net.get("body.bias_hh_l0", 1024)

    def cell(state: tuple[Any, Any], projected: Any) -> tuple[tuple[Any, Any], None]:
        admit, forget, candidate, emit = jnp.split(projected + state[0] @ recurrent, 4, axis=-1)
        memory = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        return (jax.nn.sigmoid(emit) * jnp.tanh(memory), memory), None

    zeros = jnp.zeros((len(x), 256))
    (hidden, _), _ = jax.lax.scan(
        cell, (zeros, zeros), x.swapaxes(0, 1) @ net.get("body.weight_ih_l0", 1024, 256) + bias
    )
    return net.linear("head", hidden, 10)


def encoder(net: Net, x: Any, prefix: str, layers: int, width: int, heads: int) -> Any:
    for name in (f"{prefix}layers.{i}" for i in range(layers)):
        parts = [
            net.linear(f"{name}.self_attn.{part}_proj", x, width).reshape(*x.shape[:2], heads, -1) for part in "qkv"
        ]
        x = x + net.linear(f"{name}.self_attn.out_proj", jax.nn.dot_product_attention(*parts).reshape(x.shape), width)
        x = net.affine(f"{name}.norm1", jax.nn.standardize(x))
        x = x + net.linear(f"{name}.linear2", jax.nn.gelu(net.linear(f"{name}.linear1", x, 4 * width), False), width)
        x = net.affine(f"{name}.norm2", jax.nn.standardize(x))
    return x


def resnet(net: Net, x: Any, depths: list[int], bottleneck: bool, classes: int) -> Any:
    x = max_pool(jax.nn.relu(net.conv_norm("conv1", "bn1", x.transpose(0, 2, 3, 1), 64, 7, 2)), 3, 1)
    for stage, depth in enumerate(depths):
        for block in range(depth):
            name, width, stride = f"layer{stage + 1}.{block}", 64 << stage, 2 if stage > 0 and block == 0 else 1
            shapes = (
                [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
                if bottleneck
                else [(width, 3, stride), (width, 3, 1)]
            )
            y = x
            for i, shape in enumerate(shapes, 1):
                y = net.conv_norm(f"{name}.conv{i}", f"{name}.bn{i}", jax.nn.relu(y) if i > 1 else y, *shape)
            if y.shape != x.shape:
                x = net.conv_norm(f"{name}.downsample.0", f"{name}.downsample.1", x, y.shape[-1], 1, stride)
            x = jax.nn.relu(x + y)
    return net.linear("fc", x.mean((1, 2)), classes)


MODELS: dict[str, Callable[[Net, Any], Any]] = {
    "mlp": lambda net, x: dense_layers(net, x, 0, [256, 128, 10]),
    "lenet": lenet,
    "lstm": lstm,
    "transformer": lambda net, x: net.linear(
        "head", encoder(net, x, "body.", *workloads.ENCODERS["transformer"]).mean(1), 10
    ),
    "resnet18": lambda net, x: resnet(net, x, [2, 2, 2, 2], False, 10),
    "resnet50": lambda net, x: resnet(net, x, [3, 4, 6, 3], True, 1000),
    "encoder": lambda net, x: encoder(net, x, "", *workloads.ENCODERS["encoder"]),
}


def initial_parameters(model: Callable[[Net, Any], Any], x: Any) -> Any:
    net = Net({}, False)
    jax.eval_shape(functools.partial(model, net), x)
    return jax.tree.map(jnp.asarray, net.parameters)


def train(model: str) -> Step:
    return training(MODELS[model], batches(model))


def training(model: Callable[[Net, Any], Any], examples: list[tuple[Any, Any]]) -> Step:
    data = itertools.cycle([(jnp.asarray(x), jnp.asarray(y)) for x, y in examples])
    parameters = initial_parameters(model, examples[0][0])
    optimizer = optax.adam(workloads.LEARNING_RATE)
    state = optimizer.init(parameters)

    def loss_of(parameters: Any, inputs: Any, labels: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(model(Net(parameters, True), inputs), labels).mean()

    def update(parameters: Any, state: Any, inputs: Any, labels: Any) -> Any:
        loss, grads = jax.value_and_grad(loss_of)(parameters, inputs, labels)
        updates, state = optimizer.update(grads, state)
        return optax.apply_updates(parameters, updates), state, loss

    compiled = jax.jit(update, donate_argnums=(0, 1))

    def step() -> Any:
        nonlocal parameters, state
        parameters, state, loss = compiled(parameters, state, *next(data))
        return loss.block_until_ready()

    return step


def serve(model: str) -> Step:
    x = jnp.asarray(normal(*workloads.SERVED[model][0]))
    parameters = initial_parameters(MODELS[model], x)
    run = jax.jit(lambda parameters, x: MODELS[model](Net(parameters, False), x))
    return lambda: run(parameters, x).block_until_ready()


def gated_loop() -> Step:
    width = workloads.LOOP_WIDTH
    gate, update = (jnp.asarray(initial_value(name, (width, width))) for name in ("gate", "update"))

    def body(_: Any, state: Any) -> Any:
        share = jax.nn.sigmoid(state @ gate)
        return share * state + (1 - share) * jnp.tanh(state @ update + 0.5)

    run = jax.jit(lambda state, steps: jax.lax.fori_loop(0, steps, body, state))
    state, steps = jnp.asarray(normal(1, width)), jnp.asarray(workloads.LOOP_STEPS)
    return lambda: run(state, steps).block_until_ready()
