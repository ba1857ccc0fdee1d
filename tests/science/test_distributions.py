"""Densities, moments and samples against SciPy's; divergences against quadrature or a sum over the support."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import sampan
from sampan import distribution as D
from tests.ops.gradients import check_against_finite_differences
from tests.ops.sample import to_tensor


def continuous_bernoulli(p):
    rate = -special.logit(p)
    return stats.truncexpon(rate, scale=1 / rate)


# The class, SciPy's twin, and the parameters of two members.
SCALARS = [
    (D.Normal, stats.norm, (0.5, 2.0), (-1.0, 1.5)),
    (D.Uniform, lambda a, b: stats.uniform(a, b - a), (-1.0, 2.0), None),
    (D.LogNormal, lambda m, s: stats.lognorm(s, scale=np.exp(m)), (0.2, 0.5), (0.4, 0.8)),
    (D.Laplace, stats.laplace, (0.5, 2.0), (-1.0, 1.5)),
    (D.Cauchy, stats.cauchy, (0.5, 2.0), (-1.0, 1.5)),
    (D.Gumbel, stats.gumbel_r, (0.5, 2.0), None),
    (D.StudentT, stats.t, (5.0, 0.5, 2.0), None),
    (D.Exponential, lambda rate: stats.expon(scale=1 / rate), (2.0,), (0.7,)),
    (D.Gamma, lambda a, rate: stats.gamma(a, scale=1 / rate), (2.5, 2.0), (1.5, 0.7)),
    (D.Chi2, stats.chi2, (3.0,), (5.0,)),
    (D.Beta, stats.beta, (2.0, 3.5), (1.5, 1.2)),
    (D.ContinuousBernoulli, continuous_bernoulli, (0.2,), (0.4,)),
    (D.ContinuousBernoulli, continuous_bernoulli, (0.4995,), (0.1,)),
    (D.Bernoulli, stats.bernoulli, (0.3,), (0.6,)),
    (D.Geometric, lambda p: stats.geom(p, -1), (0.3,), (0.5,)),
    (D.Binomial, stats.binom, (12.0, 0.3), (15.0, 0.5)),
    (D.Poisson, stats.poisson, (3.5,), (2.0,)),
    (D.Poisson, stats.poisson, (400.0,), (390.0,)),
]
each_scalar = pytest.mark.parametrize("kind, twin, first, second", SCALARS, ids=[row[0].__name__ for row in SCALARS])


def make(kind, parameters):
    return kind(*(to_tensor(np.float64(value)) for value in parameters))


def log_density(twin):
    return twin.logpdf if hasattr(twin.dist, "pdf") else twin.logpmf


def close(actual, expected, tolerance=1e-6):
    np.testing.assert_allclose(actual.numpy(), expected, rtol=tolerance, atol=tolerance)


@each_scalar
def test_density_and_moments(kind, twin, first, second):
    ours, theirs = make(kind, first), twin(*first)
    levels = np.array([0.1, 0.5, 0.8])
    points = to_tensor(theirs.ppf(levels))
    close(ours.log_prob(points), log_density(theirs)(points.numpy()))
    close(ours.prob(points), np.exp(log_density(theirs)(points.numpy())))
    close(ours.entropy(), theirs.entropy())
    if kind is not D.Cauchy:
        close(sampan.stack([ours.mean, ours.variance, ours.stddev]), [theirs.mean(), theirs.var(), theirs.std()])
    if hasattr(ours, "cdf"):
        close(ours.cdf(points), theirs.cdf(points.numpy()))
    if hasattr(ours, "icdf"):
        close(ours.icdf(to_tensor(levels)), points.numpy())


@each_scalar
def test_samples(kind, twin, first, second):
    sampan.seed(0)
    ours = kind(*(sampan.full([2], value) for value in first))
    draws = ours.sample([40, 100])
    assert (draws.shape, draws.dtype, ours.batch_shape) == ([40, 100, 2], sampan.float32, (2,))
    points = twin(*first).ppf([0.05, 0.3, 0.5, 0.7, 0.95])
    np.testing.assert_allclose((draws.numpy().reshape(-1, 1) <= points).mean(0), twin(*first).cdf(points), atol=0.02)


@pytest.mark.parametrize("kind, twin, first, second", [row for row in SCALARS if row[3]])
def test_divergence(kind, twin, first, second):
    p, q = log_density(twin(*first)), log_density(twin(*second))
    low, high = twin(*first).support()

    @np.errstate(invalid="ignore")  # far out, both densities are zero
    def term(x):
        return np.exp(p(x)) * np.nan_to_num(p(x) - q(x))

    if hasattr(twin(*first).dist, "pdf"):
        expected = integrate.quad(term, low, high, epsabs=1e-7)[0]
    else:
        expected = term(np.arange(low, min(high, 700) + 1)).sum()
    close(D.kl_divergence(make(kind, first), make(kind, second)), expected, 1e-5)


@each_scalar
def test_gradients_and_graph(kind, twin, first, second):
    counts = first[:1] if kind is D.Binomial else ()
    points = to_tensor(twin(*first).ppf([0.2, 0.9]))

    def function(*parameters):
        ours = kind(*counts, *parameters)
        return [ours.log_prob(points), ours.entropy(), *([ours.kl_divergence(make(kind, second))] if second else [])]

    inputs = [to_tensor(np.full(2, value), requires_grad=True) for value in first[len(counts) :]]
    check_against_finite_differences(lambda tensors: function(*tensors), inputs, 10)
    specs = [sampan.static.InputSpec([None], "float64") for _ in inputs]
    traced = sampan.jit.to_static(function, input_spec=specs, full_graph=True)(*inputs)
    for actual, expected in zip(traced, function(*inputs), strict=True):
        close(actual, expected.numpy(), 1e-12)


@pytest.mark.parametrize("kind", [D.Normal, D.Uniform, D.LogNormal, D.Laplace, D.Cauchy, D.Gumbel])
def test_rsample_has_gradients(kind):
    def draw(tensors):
        sampan.seed(1)
        return kind(*tensors).rsample([3])

    check_against_finite_differences(draw, [to_tensor(np.array([x]), requires_grad=True) for x in (0.2, 0.9)], 1)


def test_numbers_take_the_dtype_of_the_other_parameters():
    assert D.Normal(0, 1).sample().dtype == sampan.float32
    assert D.Normal(np.zeros(2), 0.1).scale.tolist() == [0.1, 0.1]
    assert D.Poisson(3.0).batch_shape == (1,)
    with pytest.raises(TypeError, match="parameter"):
        D.Normal("0", 1)
    with pytest.raises(ValueError, match="df must be positive"):
        D.StudentT(-1.0, 0.0, 1.0)


def test_complex_normal_is_two_real_ones():
    ours, part = D.Normal(sampan.to_tensor(1 + 2j), 3.0), stats.norm(scale=3 / np.sqrt(2))
    close(ours.log_prob(sampan.to_tensor(2 + 0j)), part.logpdf(1) + part.logpdf(-2))
    close(ours.entropy(), 2 * part.entropy())


def test_probabilities_at_the_edges():
    close(D.Binomial(3, sampan.to_tensor([0.0, 1.0])).entropy(), [0, 0])
    close(D.Geometric(1.0).pmf(0), 1)
    close(D.Beta(1.0, 2.0).prob(sampan.to_tensor([0.0, 1.0])), [2, 0])
    close(D.Categorical([0.0, -np.inf, 0.0]).entropy(), np.log(2))
    close(D.Dirichlet(sampan.full([3], 0.01)).sample([500]).sum(-1), np.ones(500))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(lambda: D.Exponential(2.0), stats.expon(0, 0.5)), (lambda: D.Geometric(0.3), stats.geom(0.3, -1))],
)
def test_nothing_lies_below_the_support(ours, theirs):
    points = np.array([-3, -1, 0], "float32")
    close(ours().log_prob(to_tensor(points)), log_density(theirs)(points))
    close(ours().cdf(to_tensor(points)), theirs.cdf(points))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_samples_of_tiny_concentrations(dtype):
    tiny = sampan.full([3], 1e-3, dtype)
    for ours in (D.Gamma(tiny, 1.0), D.Beta(tiny, tiny), D.Dirichlet(tiny)):
        assert ours.log_prob(ours.sample(np.array([500]))).isfinite().all()
    close(D.Beta(tiny, tiny).sample([2000]).var(), stats.beta(1e-3, 1e-3).var(), 0.005)
    with pytest.raises(ValueError, match="must not be negative"):
        D.Dirichlet(-tiny).sample()


def test_categorical():
    sampan.seed(0)
    logits = np.array([[1.0, 2, 3], [3, 1, 1]])
    ours, shares = D.Categorical(logits), special.softmax(logits, -1)
    draws = ours.sample([50, 100]).numpy()
    np.testing.assert_allclose((draws[..., None] == np.arange(3)).mean((0, 1)), shares, atol=0.02)
    close(ours.entropy(), stats.entropy(shares, axis=1))
    close(ours.kl_divergence(D.Categorical(logits[::-1].copy())), stats.entropy(shares, shares[::-1], axis=1)[:, None])
    close(ours.probs(sampan.to_tensor([2, 0])), [[3 / 6, 1 / 6], [1 / 5, 3 / 5]])
    close(ours.log_prob(sampan.to_tensor([[1], [0]])), np.log([[2 / 6], [3 / 5]]))


COVARIANCE = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1.5]])
SHARES = np.array([0.2, 0.3, 0.5])


@pytest.mark.parametrize(
    "ours, theirs",
    [
        (lambda: D.Dirichlet(SHARES * 7), stats.dirichlet(SHARES * 7)),
        (lambda: D.Multinomial(6, SHARES * 2), stats.multinomial(6, SHARES)),
        (lambda: D.MultivariateNormal(SHARES, COVARIANCE), stats.multivariate_normal(SHARES, COVARIANCE)),
        (
            lambda: D.MultivariateNormal(SHARES, None, np.linalg.inv(COVARIANCE)),
            stats.multivariate_normal(SHARES, COVARIANCE),
        ),
        (
            lambda: D.MultivariateNormal(SHARES, scale_tril=np.linalg.cholesky(COVARIANCE)),
            stats.multivariate_normal(SHARES, COVARIANCE),
        ),
        (lambda: D.Independent(D.Normal(SHARES, SHARES), 1), stats.multivariate_normal(SHARES, SHARES**2)),
    ],
)
def test_distributions_of_vectors(ours, theirs):
    sampan.seed(0)
    ours = ours()
    draws = ours.sample([20000])
    covariance = theirs.cov() if callable(theirs.cov) else theirs.cov
    assert (ours.batch_shape, ours.event_shape) == ((), (3,))
    close(ours.log_prob(draws[0]), (theirs.logpmf if hasattr(theirs, "logpmf") else theirs.logpdf)(draws[0].numpy()))
    close(ours.entropy(), theirs.entropy())
    close(ours.variance, np.diag(covariance))
    close(draws.mean(0), ours.mean.numpy(), 0.03)
    close(sampan.linalg.cov(draws.T), covariance, 0.04)


@pytest.mark.parametrize("kind", [D.Dirichlet, lambda loc: D.MultivariateNormal(loc, COVARIANCE + np.diag(loc))])
def test_divergence_of_vectors(kind):
    sampan.seed(0)
    p, q = kind(SHARES * 7), kind(SHARES[::-1] * 5)
    draws = p.sample([20000])
    close(D.kl_divergence(p, q), (p.log_prob(draws) - q.log_prob(draws)).mean().numpy(), 0.02)


@pytest.mark.parametrize("method", ["onion", "cvine"])
def test_each_lkj_correlation_is_beta(method):
    sampan.seed(0)
    factors = D.LKJCholesky(4, 1.5, method).sample([3000]).numpy()
    correlations = factors @ factors.swapaxes(1, 2)
    np.testing.assert_allclose(np.diagonal(correlations, 0, 1, 2), 1, atol=1e-5)
    for i, j in zip(*np.tril_indices(4, -1), strict=True):
        assert stats.kstest(correlations[:, i, j], stats.beta(2.5, 2.5, -1, 2).cdf).statistic < 0.035


def test_lkj_density():
    close(D.LKJCholesky(2, 2.0).log_prob(sampan.to_tensor([[1, 0], [0.6, 0.8]])), stats.beta(2, 2, -1, 2).logpdf(0.6))
    close(D.LKJCholesky(3, 1.0).log_prob(sampan.eye(3)), -np.log(np.pi**2 / 2))  # the volume of the elliptope


def test_a_family_gets_entropy_and_divergence_from_its_normaliser():
    class Waiting(D.ExponentialFamily):
        _mean_carrier_measure = 0

        def __init__(self, rate):
            self.rate = rate
            super().__init__(rate.shape)

        @property
        def _natural_parameters(self):
            return (-self.rate,)

        def _log_normalizer(self, theta):
            return -sampan.log(-theta)

    rate = sampan.to_tensor([0.5, 2.0], stop_gradient=False)
    close(Waiting(rate).entropy(), 1 - np.log([0.5, 2]))
    close(sampan.grad(Waiting(rate).entropy(), rate)[0], [-2, -0.5])
    close(D.kl_divergence(Waiting(rate.detach()), Waiting(rate * 2)), [1 - np.log(2)] * 2)


def test_the_rule_for_the_nearest_classes_is_used():
    class Special(D.Normal):
        pass

    close(D.kl_divergence(Special(0.0, 1.0), D.Normal(1.0, 1.0)), 0.5)
    D.register_kl(Special, D.Normal)(lambda p, q: p.scale * 7)
    close(D.kl_divergence(Special(0.0, 1.0), Special(1.0, 1.0)), 7)
    with pytest.raises(NotImplementedError, match="Normal and Laplace"):
        D.kl_divergence(D.Normal(0.0, 1.0), D.Laplace(0.0, 1.0))


@pytest.mark.parametrize(
    "transform, expected",
    [
        (D.ExpTransform, np.exp),
        (D.TanhTransform, np.tanh),
        (D.SigmoidTransform, special.expit),
        (lambda: D.PowerTransform(np.array(3.0)), lambda x: x**3),
        (lambda: D.AffineTransform(np.array(1.0), np.array(-2.0)), lambda x: 1 - 2 * x),
        (lambda: D.ChainTransform([D.AffineTransform(np.array(0.0), 2), D.ExpTransform()]), lambda x: np.exp(2 * x)),
        (lambda: D.ReshapeTransform([2], [1, 2]), lambda x: x[None]),
        (lambda: D.StackTransform([D.ExpTransform(), D.TanhTransform()], -1), lambda x: [np.exp(x[0]), np.tanh(x[1])]),
        (
            D.StickBreakingTransform,
            lambda x: [a := special.expit(x[0] - np.log(2)), *(1 - a) * special.expit([x[1], -x[1]])],
        ),
    ],
)
def test_transforms(transform, expected):
    transform, x = transform(), np.array([0.3, 0.8])
    whole = transform if transform._domain.event_rank else D.IndependentTransform(transform, 1)
    y = whole(to_tensor(x))
    close(y, expected(x))
    close(whole.inverse(y), x)
    assert (list(whole.forward_shape([2])), list(whole.inverse_shape(y.shape))) == (y.shape, [2])
    jacobian = [(np.ravel(expected(x + step)) - np.ravel(expected(x - step)))[:2] / 2e-6 for step in 1e-6 * np.eye(2)]
    volume = np.linalg.slogdet(jacobian)[1]
    close(whole.forward_log_det_jacobian(to_tensor(x)), volume)
    close(whole.inverse_log_det_jacobian(y), -volume)
    pushed = transform(D.Independent(D.Normal(np.zeros(2), 1.0), 1))
    assert pushed.sample([5]).shape == [5, *pushed.event_shape] == [5, *y.shape]
    close(pushed.log_prob(y), stats.norm.logpdf(x).sum() - volume)


def test_transforms_that_are_not_injective():
    x = sampan.to_tensor([1.0, 2.0])
    assert [y.tolist() for y in D.AbsTransform().inverse(D.AbsTransform()(-x))] == [[-1, -2], [1, 2]]
    close(D.SoftmaxTransform()(x), special.softmax([1, 2]))
    with pytest.raises(NotImplementedError, match="not injective"):
        D.SoftmaxTransform().forward_log_det_jacobian(x)


def test_a_converted_function_follows_the_parameters_of_an_outside_distribution():
    prior, x = D.Normal(0.0, 1.0), sampan.ones([2])
    converted = sampan.jit.to_static(lambda x: prior.log_prob(x) + prior.sample([2]) * 0, full_graph=True)
    for loc in (0.0, 3.0):
        prior.loc = sampan.to_tensor(loc)
        close(converted(x), stats.norm.logpdf([1, 1], loc))


def test_a_seed_gives_a_dirichlet_the_gammas_that_it_gives_alone():
    orders = to_tensor(np.array([0.5, 2.0, 7.0]))
    sampan.seed(1)
    draws, following = D.Gamma(orders, 1.0).sample([4]).numpy(), sampan.rand([2]).tolist()
    sampan.seed(1)
    close(D.Dirichlet(orders).sample([4]), draws / draws.sum(-1, keepdims=True))
    assert sampan.rand([2]).tolist() == following


def test_the_slope_of_an_exponentials_cdf_is_its_density():
    points = to_tensor(np.array([-1, 0, 1], "float32"), requires_grad=True)
    close(sampan.grad(D.Exponential(2.0).cdf(points), points)[0], stats.expon(0, 0.5).pdf([-1, 0, 1]))
