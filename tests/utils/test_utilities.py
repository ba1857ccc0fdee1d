import collections
import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
from sampan import reader, utils

nests = st.recursive(
    st.integers(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@given(nests)
def test_packing_undoes_flattening(nest):
    assert utils.pack_sequence_as(nest, utils.flatten(nest)) == nest
    negated = utils.map_structure(lambda x: -x, nest)
    utils.assert_same_structure(nest, negated)
    assert utils.flatten(negated) == [-x for x in utils.flatten(nest)]


def test_structures():
    pair = collections.namedtuple("pair", "a b")
    assert utils.flatten({"b": [1, pair(2, None)], "a": "xy"}) == ["xy", 1, 2, None]
    assert utils.map_structure(max, pair(1, 4), pair(2, 3)) == pair(2, 4)
    with pytest.raises(TypeError, match="list where the other has a tuple"):
        utils.assert_same_structure([1], (1,))
    with pytest.raises(ValueError, match="differ"):
        utils.assert_same_structure([1, [2]], [1, 2])
    assert utils.convert_to_list(3, 2, "size") == utils.convert_to_list((3, 3), 2, "size") == [3, 3]
    with pytest.raises(ValueError, match="size must be one int or 2"):
        utils.convert_to_list([3], 2, "size")


def test_deprecated():
    assert "Use g instead" in utils.deprecated("g")(lambda: 1).__doc__
    with pytest.warns(UserWarning, match="since 2.0"):
        assert utils.deprecated(since="2.0", level=1)(lambda x: x)(4) == 4
    with pytest.raises(RuntimeError, match="deprecated"):
        utils.deprecated(level=2)(lambda: 1)()


def test_installation_checks(capsys):
    utils.run_check()
    assert "Sampan works" in capsys.readouterr().out
    utils.require_version("2.6", "3.10")
    for bounds in (["3.3.2"], ["1", "3.3"]):
        with pytest.raises(RuntimeError, match="offers 3.3.1"):
            utils.require_version(*bounds)
    with pytest.raises(ValueError, match="min_version"):
        utils.require_version("v2")
    assert utils.try_import("os") is os
    with pytest.raises(ImportError, match="pip install no_such_package"):
        utils.try_import("no_such_package.part")
    assert any(name.startswith("_core") for name in os.listdir(sampan.sysconfig.get_lib()))


def five():
    yield from range(5)


def test_readers():
    assert list(sampan.batch(five, 2)()) == [[0, 1], [2, 3], [4]]
    assert list(sampan.batch(five, 2, drop_last=True)()) == [[0, 1], [2, 3]]
    assert list(reader.firstn(reader.chain(five, reader.cache(five)), 7)()) == [0, 1, 2, 3, 4, 0, 1]
    assert list(reader.map_readers(pow, five, five)()) == [1, 1, 4, 27, 256]
    shuffled = list(reader.shuffle(lambda: range(100), 50)())
    assert shuffled != sorted(shuffled[:50]) + sorted(shuffled[50:]) == list(range(100))
    assert list(reader.compose(five, lambda: [(7, 8)], check_alignment=False)()) == [(0, 7, 8)]
    with pytest.raises(reader.ComposeNotAligned):
        list(reader.compose(five, lambda: [1])())


def test_readers_in_threads_and_processes():
    assert list(reader.buffered(five, 2)()) == [0, 1, 2, 3, 4]
    assert list(reader.firstn(reader.xmap_readers(str, itertools.count, 3, 4), 3)()) == ["0", "1", "2"]
    with pytest.raises(ZeroDivisionError):
        list(reader.xmap_readers(lambda x: 1 / x, five, 2, 2)())
    first, *rest = reader.multiprocess_reader([lambda: [(np.ones(2), os.getpid())], five], queue_size=4)()
    assert isinstance(first[0], np.ndarray) and first[1] != os.getpid()
    assert rest == [0, 1, 2, 3, 4]


def test_flags_are_set_together_or_not_at_all():
    name = "FLAGS_eager_delete_tensor_gb"
    with pytest.raises(ValueError, match="no flag 'FLAGS_nonsense'"):
        sampan.set_flags({name: 2, "FLAGS_nonsense": 1})
    assert sampan.get_flags(name) == {name: 0}
    sampan.set_flags({name: 2})
    assert sampan.get_flags([name]) == {name: 2.0}
    sampan.set_flags({name: 0})


def test_the_nan_check_names_the_operator(capfd):
    x = sampan.to_tensor([-1.0, 0.0, 1.0])
    try:
        sampan.set_flags({"FLAGS_check_nan_inf": True})
        assert x.abs().tolist() == [1, 0, 1]
        with pytest.raises(RuntimeError, match=r"\(PreconditionNotMet\) log: .* 1 NaN and 1 Inf"):
            x.log()
        sampan.set_flags({"FLAGS_check_nan_inf_level": 1})
        x.sqrt()
        assert "sqrt: a result of shape [3] has 1 NaN" in capfd.readouterr().err
    finally:
        sampan.set_flags({"FLAGS_check_nan_inf": False, "FLAGS_check_nan_inf_level": 0})
    assert np.isnan(x.log().numpy()[0])


def test_flags_start_from_the_environment():
    code = "import sampan; sampan.to_tensor(-1.0).log()"
    environment = {**os.environ, "FLAGS_check_nan_inf": "True"}
    assert (
        "1 NaN" in subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stderr
    )
