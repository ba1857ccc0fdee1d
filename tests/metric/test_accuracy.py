import numpy as np
import pytest
from sklearn.metrics import top_k_accuracy_score

import sampan
from sampan import metric


@pytest.mark.parametrize("encode", [lambda y: y, lambda y: y[:, None].astype("int32"), lambda y: np.eye(5)[y]])
def test_accuracy_accumulates_over_batches(encode):
    scores, labels = np.random.rand(50, 5), np.random.randint(0, 5, 50)
    measure = metric.Accuracy(topk=(1, 3))
    for part in (slice(0, 7), slice(7, None)):
        measure.update(measure.compute(sampan.to_tensor(scores[part]), sampan.to_tensor(encode(labels[part]))))
    assert measure.accumulate() == pytest.approx([top_k_accuracy_score(labels, scores, k=k) for k in (1, 3)])
    assert measure.name() == ["acc_top1", "acc_top3"]
    measure.reset()
    assert measure.accumulate() == [0, 0]


def test_accuracy_of_one_batch():
    scores, labels = sampan.to_tensor([[0.1, 0.2, 0.7], [0.5, 0.4, 0.1]]), sampan.to_tensor([[2], [1]])
    correct, total = sampan.zeros([1], "int32"), sampan.zeros([1], "int32")
    share = metric.accuracy(scores, labels, correct=correct, total=total)
    assert (share.tolist(), share.dtype, correct.item(), total.item()) == (0.5, sampan.float32, 1, 2)
    assert metric.accuracy(scores, labels, k=2).item() == 1
    with pytest.raises(ValueError, match=r"\[2, 3\] and \[1, 1\]"):
        metric.accuracy(scores, labels[:1])
