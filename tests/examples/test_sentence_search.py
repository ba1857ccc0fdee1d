"""These download two models of 90 MB from Hugging Face, once."""

import os
import sys

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.testing import assert_allclose

import sampan
from sampan.static import InputSpec

if sys.version_info < (3, 11):
    pytest.skip("tokenizers needs Python 3.11", allow_module_level=True)

from examples import sentence_search

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="module")
def batch():
    try:
        return sentence_search.tokenize([sentence_search.QUERY, *sentence_search.SENTENCES])
    except LocalEntryNotFoundError:
        pytest.skip("Hugging Face cannot be reached")


@pytest.fixture(scope="module")
def expected(batch):
    import onnxruntime

    tokens, mask = batch
    twin = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    hidden = twin.run(None, {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)})[0]
    sums = (hidden * mask[..., None]).sum(1)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def test_the_vectors_are_those_of_the_onnx_twin(batch, expected):
    encoder = sentence_search.load_encoder()
    converted = sampan.jit.to_static(encoder.forward, [InputSpec([None, None], "int64")] * 2, full_graph=True)
    with sampan.no_grad():
        for function in (encoder, converted):
            assert_allclose(function(*map(sampan.to_tensor, batch)).numpy(), expected, atol=2e-6)


def test_it_ranks_as_the_onnx_twin_does(expected, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["sentence_search.py"])
    sentence_search.main()
    ranked = [line.split(maxsplit=1)[1] for line in capsys.readouterr().out.splitlines()[1:]]
    assert ranked == [sentence_search.SENTENCES[i] for i in np.argsort(-expected[1:] @ expected[0])]
    assert "sampan" in ranked[0]
