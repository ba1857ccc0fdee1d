import numpy as np
import pytest
from sklearn import metrics as expected

import sampan
from sampan import metric


def test_batches_add_up_to_the_whole():
    scores = (np.random.randint(0, 64, 200) + 0.25) / 64  # one value to a bin, so that binning loses nothing
    labels = (np.random.rand(200) < scores).astype("int64")
    precision, recall, roc, pr = (
        metric.Precision(),
        metric.Recall(),
        metric.Auc(num_thresholds=64),
        metric.Auc("PR", 64),
    )
    for part, truth in zip(np.split(scores, 4), np.split(labels[:, None], 4), strict=True):
        precision.update(sampan.to_tensor(part[:, None]), sampan.to_tensor(truth))
        recall.update(part, truth)
        for area in (roc, pr):
            area.update(np.stack([1 - part, part], 1), truth)
    assert precision.accumulate() == pytest.approx(expected.precision_score(labels, scores > 0.5))
    assert recall.accumulate() == pytest.approx(expected.recall_score(labels, scores > 0.5))
    assert roc.accumulate() == pytest.approx(expected.roc_auc_score(labels, scores))
    assert pr.accumulate() == pytest.approx(expected.auc(*expected.precision_recall_curve(labels, scores)[1::-1]))
    for each in (precision, recall, roc, pr):
        each.reset()
        assert each.accumulate() == 0


def test_auc_takes_a_certain_score_in_float16():
    area = metric.Auc()
    area.update(np.float16([[0, 1], [1, 0], [0.5, 0.5]]), np.array([1, 0, 0]))
    assert area.accumulate() == 1


def test_bad_batches_are_refused():
    with pytest.raises(ValueError, match="there are 4 and 2"):
        metric.Precision().update(np.ones((2, 2)), np.ones(2))
    with pytest.raises(AssertionError, match="probabilities, but has -1"):
        metric.Auc().update(np.array([[2.0, -1.0]]), np.ones(1))
