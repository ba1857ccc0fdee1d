"""Programs that Paddle 2 and 3 exported give what Paddle gave."""

import numpy as np
import pytest

import sampan
from tests.inference.samples import FORMATS, MODELS, assert_outputs, predict, predictor_for, recorded_runs


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("model", MODELS)
def test_outputs_are_paddles(exports, kind, model):
    predictor = predictor_for(exports / kind, model)
    for inputs, expected in recorded_runs(exports / kind / model):
        assert_outputs(predict(predictor, inputs), expected)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_loaded_model_can_be_fine_tuned_and_saved_in_our_format(exports, kind, tmp_path):
    layer = sampan.jit.load(exports / kind / "transformer")
    (x,), expected = recorded_runs(exports / kind / "transformer")[0]
    sampan.jit.save(layer, tmp_path / "again", [sampan.static.InputSpec([None, None, 4])])
    assert_outputs(predict(predictor_for(tmp_path), [x]), expected)

    optimizer = sampan.optimizer.SGD(0.01, parameters=layer.parameters())
    layer(sampan.to_tensor(x)).square().mean().backward()
    optimizer.step()
    assert float(layer(sampan.to_tensor(x)).square().mean()) < np.square(expected[0]).mean()
