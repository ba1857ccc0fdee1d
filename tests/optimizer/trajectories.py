"""Twenty steps of each optimizer on a small problem, under either framework.

`python tests/optimizer/trajectories.py`, with PaddlePaddle 3.3.1 installed, records what the tests compare with.
"""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).parents[1] / "data" / "optimizer_steps.json"
DECAY = {"weight_decay": 0.125}
# Paddle rounds some settings to float32, so these are exact in it.
BETAS = {"beta1": 0.75, "beta2": 0.875, "epsilon": 2**-10}
CASES = {
    "SGD": [DECAY],
    "Momentum": [{}, {"momentum": 0.5, "use_nesterov": True, **DECAY}],
    "Adam": [{}, {**BETAS, **DECAY, "amsgrad": True}],
    "AdamW": [{}, {**BETAS, **DECAY}],
    "Adagrad": [{}, {"epsilon": 0.25, "initial_accumulator_value": 0.5, **DECAY}],
    "Adadelta": [{}, {"epsilon": 0.25, "rho": 0.5, **DECAY}],
    "RMSProp": [{}, {"rho": 0.5, "epsilon": 0.25, "momentum": 0.5, "centered": True, **DECAY}],
    "Adamax": [{}, {**BETAS, **DECAY}],
    "NAdam": [{}, {**BETAS, "momentum_decay": 0.5, **DECAY}],
    "RAdam": [{}, {**BETAS, **DECAY}],
    "Lamb": [{}, {**BETAS, "lamb_weight_decay": 0.0}, {"lamb_weight_decay": 0.0, "always_adapt": True}],
    "ASGD": [{}, {"batch_num": 3, **DECAY}],
    "Rprop": [{}, {"etas": (0.25, 1.5), "learning_rate_range": (2**-6, 0.125)}],
    "LBFGS": [
        {"max_iter": 2, "max_eval": 4},
        {"max_iter": 1, "line_search_fn": "strong_wolfe", "history_size": 3, "learning_rate": 0.5},
        {"max_iter": 1, "line_search_fn": "strong_wolfe", "learning_rate": 16.0},
    ],
}
NAMED_CASES = {f"{kind}-{i}": (kind, options) for kind, cases in CASES.items() for i, options in enumerate(cases)}


class Problem:
    """A tiny network and its optimizer. With `grouped`, its bias has half the rate, and its weight is clipped."""

    def __init__(self, paddle, kind, options, grouped=False):
        generator = np.random.RandomState(0)
        self.x, self.y, *start = (generator.randn(*shape) for shape in [(8, 3), (8, 2), (3, 2), (2,)])
        self.x, self.y = paddle.to_tensor(self.x), paddle.to_tensor(self.y)
        self.params = [
            paddle.create_parameter(values.shape, "float64", default_initializer=paddle.nn.initializer.Assign(values))
            for values in start
        ]
        options = {"learning_rate": 0.0625, "parameters": self.params, **options}
        if grouped:
            options["parameters"] = [{"params": self.params[:1]}, {"params": self.params[1:], "learning_rate": 0.5}]
            options["grad_clip"] = paddle.nn.ClipGradByGlobalNorm(0.125)
        self.kind, self.optimizer = kind, getattr(paddle.optimizer, kind)(**options)

    def loss(self):
        error = (self.x @ self.params[0] + self.params[1]).tanh() - self.y
        return (error * error).mean()

    def closure(self):
        self.optimizer.clear_grad()
        loss = self.loss()
        loss.backward()
        return loss

    def run(self, steps):
        for _ in range(steps):
            if self.kind == "LBFGS":
                self.optimizer.step(self.closure)
            else:
                self.closure()
                self.optimizer.step()
        return [value for param in self.params for value in param.numpy().ravel().tolist()]

    def state(self):
        """The weight's part of the optimizer's state, by the ends of its keys."""
        name, state = self.params[0].name, self.optimizer.state_dict()
        return {key.removeprefix(name): state[key].numpy().round(9).tolist() for key in state if key.startswith(name)}


if __name__ == "__main__":
    import paddle

    record = {}
    for case, (kind, options) in NAMED_CASES.items():
        problem = Problem(paddle, kind, options)
        record[case] = {"parameters": problem.run(20), "state": problem.state()}
        if case.endswith("-0") and kind != "LBFGS":
            record[case]["grouped"] = Problem(paddle, kind, options, grouped=True).run(20)
    RECORD.write_text("{\n" + ",\n".join(f'"{case}": {json.dumps(facts)}' for case, facts in record.items()) + "\n}\n")
