"""Ranks sentences by how well they answer a query, with a pretrained BERT that is written here with `nn`.

    python examples/sentence_search.py "How do I get to the station?" "Turn left at the bridge." "I like soup."

The weights are those of sentence-transformers/all-MiniLM-L6-v2 (Apache-2.0), fetched from Hugging Face on first use.
It needs the packages huggingface_hub and tokenizers (1.0 or later, which needs Python 3.11).
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

import sampan as paddle
import sampan.nn.functional as F
from sampan import Tensor, nn

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 256
QUERY = "Which boat is used on the rivers of East Asia?"
SENTENCES = [
    "The orchestra tuned up before the concert.",
    "Container ships cross the Pacific in about two weeks.",
    "A sampan is a flat wooden boat, common on Chinese and Malay waterways.",
    "Rice is grown in flooded fields across Asia.",
    "Gradient descent follows the slope of a loss downhill.",
]

# The start of each of the checkpoint's names, and ours.
RENAMED = {
    r"embeddings\.(word|position|token_type)_embeddings": r"\1",
    r"embeddings\.LayerNorm": "norm",
    r"encoder\.layer\.(\d+)\.attention\.self\.(.)\w+": r"encoder.layers.\1.self_attn.\2_proj",
    r"encoder\.layer\.(\d+)\.attention\.output\.dense": r"encoder.layers.\1.self_attn.out_proj",
    r"encoder\.layer\.(\d+)\.attention\.output\.LayerNorm": r"encoder.layers.\1.norm1",
    r"encoder\.layer\.(\d+)\.intermediate\.dense": r"encoder.layers.\1.linear1",
    r"encoder\.layer\.(\d+)\.output\.dense": r"encoder.layers.\1.linear2",
    r"encoder\.layer\.(\d+)\.output\.LayerNorm": r"encoder.layers.\1.norm2",
}


class SentenceEncoder(nn.Layer):
    """BERT, then the mean over each sentence's tokens, as a vector of length 1."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        self.word = nn.Embedding(config["vocab_size"], width)
        self.position = nn.Embedding(config["max_position_embeddings"], width)
        self.token_type = nn.Embedding(config["type_vocab_size"], width)
        self.norm = nn.LayerNorm(width, epsilon)
        heads, inner_width = config["num_attention_heads"], config["intermediate_size"]
        layer = nn.TransformerEncoderLayer(width, heads, inner_width, activation="gelu", layer_norm_eps=epsilon)
        self.encoder = nn.TransformerEncoder(layer, config["num_hidden_layers"])

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        x = self.word(tokens) + self.position(paddle.arange(tokens.shape[1])) + self.token_type.weight[0]
        x = self.encoder(self.norm(x), mask.unsqueeze([1, 2]))
        return F.normalize((x * mask.unsqueeze(2).astype(x.dtype)).sum(1))


def load_encoder() -> SentenceEncoder:
    with paddle.LazyGuard():
        encoder = SentenceEncoder(json.loads(Path(hf_hub_download(MODEL, "config.json")).read_bytes()))
    state = {}
    for name, tensor in paddle.load(hf_hub_download(MODEL, "model.safetensors")).items():
        for theirs, ours in RENAMED.items():
            if re.match(theirs, name):
                # PyTorch keeps a linear layer's weight as [out, in].
                is_transposed = tensor.ndim == 2 and name.startswith("encoder")
                state[re.sub(theirs, ours, name)] = tensor.T if is_transposed else tensor
    encoder.load_state_dict(state)
    return encoder.eval()


def tokenize(sentences: list[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The tokens, padded to one length, and a mask that is 0 at the padding."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    encoded = tokenizer.encode_batch(sentences, padding=Padding(), truncation=Truncation(MOST_TOKENS))
    return np.array([item.ids for item in encoded]), np.array([item.attention_mask for item in encoded])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", default=SENTENCES)
    arguments = parser.parse_args()
    with paddle.no_grad():
        vectors = load_encoder()(*map(paddle.to_tensor, tokenize([arguments.query, *arguments.sentences])))
    print(arguments.query)
    for score, sentence in sorted(zip((vectors[1:] @ vectors[0]).tolist(), arguments.sentences, strict=True))[::-1]:
        print(f"{score:7.3f}  {sentence}")


if __name__ == "__main__":
    main()
