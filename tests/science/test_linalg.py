"""What the rows of the operator table cannot say: sizes past LAPACK's blocks, ties, bad values and saved models."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import linalg


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from(["float32", "complex128"]))
def test_factors_multiply_back(rows, columns, dtype):
    sampan.seed(0)
    x = sampan.randn([2, rows, columns], dtype)
    u, s, vh = linalg.svd(x)
    gram = x @ x.conj().mT / columns
    w, v = linalg.eigh(gram)
    for factors, expected in (
        ([u * s[:, None], vh], x),
        (linalg.qr(x, "complete"), x),
        (linalg.lu_unpack(*linalg.lu(x)), x),
        ([v * w[:, None], v.conj().mT], gram),
    ):
        product = factors[0] @ factors[1] if len(factors) == 2 else factors[0] @ factors[1] @ factors[2]
        np.testing.assert_allclose(product, expected, atol=2e-4)


@pytest.mark.parametrize("p", [2, 1, 3, 0.5])
def test_the_norm_of_zero_has_a_zero_gradient(p):
    x = sampan.zeros([3], requires_grad=True)
    assert sampan.grad(sampan.norm(x, p), x)[0].tolist() == [0, 0, 0]


def test_values_have_gradients_where_they_repeat():
    x = sampan.eye(3)
    x.stop_gradient = False
    for total in (
        linalg.svd(x)[1].sum(),
        linalg.norm(x, "nuc"),
        linalg.eigh(x)[0].sum(),
        linalg.eigvals(x).real().sum(),
    ):
        np.testing.assert_allclose(sampan.grad(total, x)[0], np.eye(3), atol=1e-6)


def test_the_other_triangle_is_not_read():
    x = sampan.to_tensor([[4, np.nan], [2, 5]])
    assert linalg.cholesky(x).tolist() == linalg.cholesky(x.T, upper=True).T.tolist() == [[2, 0], [1, 2]]
    np.testing.assert_allclose(linalg.eigvalsh(x), np.linalg.eigvalsh([[4, 2], [2, 5]]), rtol=1e-6)


@pytest.mark.parametrize("function", [linalg.eigvalsh, linalg.matrix_exp, linalg.det])
def test_a_nan_spoils_only_its_own_matrix(function):
    result = function(sampan.stack([sampan.full([2, 2], np.nan), sampan.eye(2)])).numpy()
    assert np.isnan(result[0]).all() and np.isfinite(result[1]).all()


@pytest.mark.parametrize("diagonal", [[np.inf, -2], [-np.inf, -2], [3, -np.inf]])
def test_an_infinite_determinant_has_a_sign(diagonal):
    matrix = np.diag(diagonal)
    assert linalg.slogdet(sampan.to_tensor(matrix)).tolist() == [np.sign(np.prod(diagonal)), np.inf]


def test_singular_matrices():
    ones = sampan.ones([2, 2])
    assert (linalg.slogdet(ones).tolist(), int(linalg.lu(ones, get_infos=True)[2])) == ([0, -np.inf], 2)
    solution, _, rank, _ = linalg.lstsq(ones, ones * 4)
    np.testing.assert_allclose(solution, np.full((2, 2), 2), rtol=1e-6)
    assert int(rank) == 1
    with pytest.raises(ValueError, match=r"\[1, 2\].* is 5"):
        linalg.lu_unpack(ones, sampan.to_tensor([5, 1], "int32"))


def test_a_graph_refuses_sizes_that_would_change_what_solve_means():
    specs = [sampan.static.InputSpec([None] * rank) for rank in (3, 2)]
    with pytest.raises(ValueError, match="add up to 1"):
        sampan.jit.to_static(lambda x, y: linalg.solve(x, y), input_spec=specs, full_graph=True)(
            sampan.eye(2)[None], sampan.eye(2)
        )


def test_a_saved_model_runs_decompositions_and_transforms(tmp_path):
    class Net(sampan.nn.Layer):
        def forward(self, x):
            return linalg.inv(x), sampan.fft.rfft(x).abs()

    sampan.jit.save(Net(), str(tmp_path / "net"), [sampan.static.InputSpec([None, None], "float64")])
    x = np.random.default_rng(0).normal(size=(300, 300))  # large enough to run without the GIL
    inverse, spectrum = sampan.jit.load(str(tmp_path / "net"))(sampan.to_tensor(x))
    np.testing.assert_allclose(inverse, np.linalg.inv(x), atol=1e-9)
    np.testing.assert_allclose(spectrum, abs(np.fft.rfft(x)), atol=1e-9)


def test_without_scipy_the_error_says_what_to_install():
    code = "import sys; sys.modules['scipy'] = None; import sampan; sampan.eye(2).norm(); sampan.eye(300).inverse()"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert result.stderr.splitlines()[-1].endswith("need SciPy: pip install scipy")
