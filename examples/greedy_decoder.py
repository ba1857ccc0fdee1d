"""Train a decoder to count down from a digit, save it with its data-dependent stop, and serve it."""

import tempfile

import numpy as np

import sampan
from sampan import Tensor, nn

DIGITS = 10
END = DIGITS  # the token that follows 0
LONGEST = 100


class Decoder(nn.Layer):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.embedding = nn.Embedding(DIGITS + 1, width)
        self.cell = nn.GRUCell(width, width)
        self.head = nn.Linear(width, DIGITS + 1)

    def step(self, token: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        output, state = self.cell(self.embedding(token), state)
        return self.head(output), state

    def loss(self, sequences: Tensor) -> Tensor:
        state, losses = None, []
        for position in range(sequences.shape[1] - 1):
            scores, state = self.step(sequences[:, position], state)
            losses.append(nn.functional.cross_entropy(scores, sequences[:, position + 1]))
        return sampan.stack(losses).mean()

    def forward(self, token: Tensor) -> Tensor:
        """Plain Python. The saved graph holds the loop, the break and the list."""
        state, tokens = None, [token]
        for _ in range(LONGEST):
            scores, state = self.step(tokens[-1], state)
            token = scores.argmax(axis=1)
            if token == END:
                break
            tokens.append(token)
        return sampan.concat(tokens)


def train(decoder: Decoder) -> None:
    sequences = sampan.to_tensor([[*range(start, -1, -1), *[END] * (DIGITS - start)] for start in range(DIGITS)])
    optimizer = sampan.optimizer.Adam(0.02, parameters=decoder.parameters())
    loss_of = sampan.jit.to_static(decoder.loss, full_graph=True)
    for _ in range(100):
        loss_of(sequences).backward()
        optimizer.step()
        optimizer.clear_grad()


def serve(prefix: str) -> None:
    predictor = sampan.inference.create_predictor(sampan.inference.Config(f"{prefix}.json", f"{prefix}.pdiparams"))
    for start in (3, 0, 8):
        predictor.get_input_handle("token").copy_from_cpu(np.array([start], "int64"))
        predictor.run()
        print(*predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu())


def main() -> None:
    sampan.seed(0)
    decoder = Decoder()
    train(decoder)
    with tempfile.TemporaryDirectory() as folder:
        sampan.jit.save(decoder, f"{folder}/decoder", input_spec=[sampan.static.InputSpec([1], "int64")])
        serve(f"{folder}/decoder")


if __name__ == "__main__":
    main()
