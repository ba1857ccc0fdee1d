import itertools

import numpy as np

from sampan import geometric, text
from tests.ops.spec import FLOAT_32_64, Case, OpSpec, Raises, distinct, positive, rand, values

DTYPES = ("int64", *FLOAT_32_64)
SOURCES, TARGETS, NONE = np.array([0, 1, 2, 0, 3]), np.array([1, 2, 1, 0, 1]), np.zeros(0, "int64")
OPERATIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def reduce_ref(rows, groups, count, reduction):
    out = np.zeros((count, *rows.shape[1:]), rows.dtype)
    for group in set(groups):
        out[group] = getattr(np, reduction)(rows[groups == group], 0)
    return out


def send_ue_recv_ref(x, y, sources, targets, message_op="add", reduce_op="sum", out_size=None):
    messages = OPERATIONS[message_op](x[sources], y[:, None] if y.ndim == 1 else y)
    return reduce_ref(messages, targets, out_size or len(x), reduce_op)


def reindex_ref(x, neighbors, count):
    nodes = list(dict.fromkeys(np.concatenate([x, *neighbors])))
    targets = np.concatenate([np.repeat(np.arange(len(x)), counts) for counts in count])
    return np.array([nodes.index(node) for node in np.concatenate(neighbors)], "int64"), targets, np.array(nodes)


def check_neighbors(result, row, colptr, *rest, sample_size=-1, eids=None, return_eids=False):
    nodes, (found, counts, *edges) = rest[-1], result
    degrees = np.diff(colptr)[nodes]
    np.testing.assert_array_equal(counts, degrees if sample_size < 0 else np.minimum(degrees, sample_size))
    assert counts.dtype == "int32" and len(found) == counts.sum() and len(edges) == return_eids
    for node, chosen in zip(nodes, np.split(found, np.cumsum(counts)), strict=False):
        assert len(set(chosen)) == len(chosen) and set(chosen) <= set(row[colptr[node] : colptr[node + 1]])
    if return_eids:
        np.testing.assert_array_equal(row[edges[0] - 10], found)


def viterbi_ref(potentials, transitions, lengths, bounded=True):
    def score(row, path):
        ends = transitions[-1, path[0]] + transitions[-2, path[-1]] if bounded else 0
        return row[range(len(path)), path].sum() + transitions[path[:-1], path[1:]].sum() + ends

    scores, paths = np.zeros(len(lengths)), np.zeros((len(lengths), max(lengths, default=0)), "int64")
    for i in np.flatnonzero(lengths):
        candidates = map(list, itertools.product(range(len(transitions)), repeat=lengths[i]))
        scores[i], paths[i, : lengths[i]] = max((score(potentials[i], path), path) for path in candidates)
    return scores, paths


ROW, COLPTR = np.array([3, 1, 2, 4, 0, 1, 2]), np.array([0, 4, 4, 5, 7, 7])

GRAPH_OPS = [
    *(
        OpSpec(
            getattr(geometric, f"segment_{reduction}"),
            ref=lambda data, ids, reduction=reduction: reduce_ref(data, ids, max(ids, default=-1) + 1, reduction),
            dtypes=DTYPES,
            cases=[Case(distinct(5, 2), np.array([0, 0, 2, 2, 2], "int32")), Case(rand(0), NONE)],
            errors=[Raises(ValueError, "negative", rand(1), np.array([-1])), Raises(ValueError, "each", rand(2), NONE)],
        )
        for reduction in ("sum", "mean", "min", "max")
    ),
    OpSpec(
        geometric.send_u_recv,
        ref=lambda x, sources, targets, op="sum", size=None: reduce_ref(x[sources], targets, int(size or len(x)), op),
        dtypes=DTYPES,
        cases=[
            Case(rand(4, 2), SOURCES, TARGETS),
            Case(rand(4), SOURCES, TARGETS, "mean", 6),
            Case(distinct(4, 2, 2), SOURCES, TARGETS, "max", np.array(3)),
            Case(rand(2, 2), NONE, NONE, "min", 0),
        ],
        errors=[
            Raises(ValueError, "reduce_op", rand(4), SOURCES, TARGETS, "prod"),
            Raises(ValueError, "as long", rand(4), SOURCES, NONE),
        ],
    ),
    OpSpec(
        geometric.send_ue_recv,
        ref=send_ue_recv_ref,
        dtypes=FLOAT_32_64,
        cases=[
            Case(rand(4, 2), rand(5, 2), SOURCES, TARGETS),
            Case(rand(4, 2), positive(5), SOURCES, TARGETS, "div", "max", 3),
            Case(rand(4, 2), rand(0, 1), NONE, NONE, "mul"),
        ],
    ),
    OpSpec(
        geometric.send_uv,
        ref=lambda x, y, sources, targets, op="add": OPERATIONS[op](x[sources], y[targets]),
        cases=[Case(rand(4, 2), rand(4, 1), SOURCES, TARGETS, "sub"), Case(rand(4, 2), rand(4, 2), NONE, NONE)],
        errors=[Raises(ValueError, "message_op", rand(4), rand(4), SOURCES, TARGETS, "pow")],
    ),
    OpSpec(
        geometric.reindex_graph,
        ref=lambda x, neighbors, count: reindex_ref(x, [neighbors], [count]),
        dtypes=["int64"],
        cases=[
            Case(values([5, 1]), values([9, 1, 7, 9]), np.array([3, 1], "int32")),
            Case(values([3]), NONE, values([0])),
        ],
        errors=[Raises(ValueError, "adds up to 2", values([5]), values([9]), values([2]))],
    ),
    OpSpec(
        geometric.reindex_heter_graph,
        ref=reindex_ref,
        dtypes=["int64"],
        cases=[Case(values([5, 1]), [values([9, 1, 7]), NONE, values([3])], list(np.array([[2, 1], [0, 0], [1, 0]])))],
    ),
    OpSpec(
        geometric.sample_neighbors,
        check=check_neighbors,
        dtypes=["int64"],
        cases=[
            Case(ROW, COLPTR, values([3, 0, 1, 0])),
            Case(ROW, COLPTR, values([0, 2, 1, 3]), sample_size=2, eids=np.arange(10, 17), return_eids=True),
            Case(ROW, COLPTR, NONE, sample_size=1),
        ],
        errors=[Raises(ValueError, "eids", ROW, COLPTR, values([0]), return_eids=True)],
    ),
    OpSpec(
        geometric.weighted_sample_neighbors,
        check=check_neighbors,
        dtypes=["float32"],
        cases=[Case(ROW, COLPTR, positive(7, grad=False), nodes, sample_size=3) for nodes in (np.array([0, 3]), NONE)],
    ),
    OpSpec(
        text.viterbi_decode,
        ref=viterbi_ref,
        dtypes=FLOAT_32_64,
        grad_order=0,
        cases=[
            Case(rand(4, 5, 4), rand(4, 4), np.array([4, 1, 0, 3])),
            Case(rand(2, 3, 3), rand(3, 3), np.array([3, 2]), False),
            Case(rand(0, 2, 3), rand(3, 3), NONE),
        ],
        errors=[
            Raises(IndexError, r"\[0, 2\].* is 3", rand(1, 2, 3), rand(3, 3), np.array([3])),
            Raises(ValueError, "transitions", rand(1, 2, 3), rand(2, 3), np.array([1])),
        ],
    ),
]
