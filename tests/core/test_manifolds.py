"""One suite of axioms for every manifold, then what is particular to each."""

import pickle

import autograd
import autograd.numpy as anp
import numpy as np
import pymanopt
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manifoldkit as mk
from manifoldkit._utils.arrays import flatten, gaussian, map_arrays, unflatten
from manifoldkit._utils.linalg import polar
from manifoldkit.manifolds.stacks import pick

GEODESIC = [
    mk.Sphere(2),
    mk.Sphere(7),
    mk.Grassmann(7, 3),
    mk.Grassmann(5, 4),
    mk.Grassmann(4, 1),
    mk.Rotations(2),
    mk.Rotations(5),
    mk.Rotations(3, k=4),
    mk.Euclidean(3, 2),
    mk.Product([mk.Euclidean(4), mk.Product([mk.Sphere(3), mk.Grassmann(4, 2)])]),
    mk.SPD(1),
    mk.SPD(4),
    mk.SPD(3, complex=True),
    mk.Hyperbolic(1),
    mk.Hyperbolic(3),
    mk.Sphere(1, complex=True),
    mk.Sphere(4, complex=True),
    mk.Grassmann(5, 2, complex=True),
    mk.Euclidean(2, 3, complex=True),
    mk.Power(mk.Sphere(3), 2, 3),
    mk.Power(mk.SPD(2), 3),
    mk.Power(mk.Power(mk.Hyperbolic(2), 2), 3),
    mk.Power(mk.Grassmann(4, 2), 2),
    mk.Power(mk.Rotations(3), 2),
    mk.Power(mk.Product([mk.SPD(2), mk.Sphere(2, complex=True), mk.Hyperbolic(2)]), 2),
]
FRAMES = [mk.Stiefel(6, 3), mk.Stiefel(4, 4), mk.Stiefel(3, 1), mk.Stiefel(3, 3, complex=True)]
CURVED_OR_FLAT = [*GEODESIC, *FRAMES, mk.Power(mk.Stiefel(4, 2, complex=True), 3)]
MIXED = mk.Product([pymanopt.manifolds.FixedRankEmbedded(3, 3, 2), mk.SPD(2)])
ALL = [*CURVED_OR_FLAT, mk.LowRankFactors(6, 5, 2), mk.LowRankFactors(3, 1, 1)]
POINTLIKE = [mk.Grassmann(3, 3), mk.Sphere(1), mk.Stiefel(1, 1), mk.Rotations(1)]
seeds = st.integers(0, 2**32)


def each(manifolds):
    return pytest.mark.parametrize("manifold", manifolds, ids=str)


def point_and_tangent(manifold, seed=0):
    x = manifold.random_point(seed)
    return x, manifold.random_tangent_vector(x, seed)


@each([*ALL, *POINTLIKE, MIXED])
@given(seed=seeds)
def test_axioms(manifold, seed):
    assert isinstance(manifold, pymanopt.manifolds.manifold.Manifold)
    assert mk.diagnostics.check_manifold(manifold, seed).failures == []


@each(ALL + POINTLIKE)
def test_dimension_is_the_rank_of_the_projection(manifold):
    x = manifold.random_point(0)
    columns = [manifold.projection(x, unflatten(e, x)) for e in np.eye(flatten(x).size)]
    assert np.trace([flatten(column) for column in columns]) == pytest.approx(manifold.dim)


@each(ALL)
def test_randomness_is_seeded_and_local(manifold):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    (x, v), (y, w) = (
        point_and_tangent(manifold),
        point_and_tangent(pickle.loads(pickle.dumps(manifold))),
    )
    assert np.array_equal(flatten((x, v)), flatten((y, w)))
    assert not np.array_equal(flatten(x), flatten(manifold.random_point()))
    assert manifold.norm(x, manifold.projection(x, v)) == pytest.approx(1)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@each(CURVED_OR_FLAT)
@pytest.mark.parametrize("length", [1e-12, 1e-8, 1e-4])
def test_tiny_distances_are_read_rightly(manifold, length):
    x, v = point_and_tangent(manifold)
    y = manifold.random_equivalent(manifold.retraction(x, length * v), 0)
    assert manifold.dist(x, y) == pytest.approx(length, rel=2e-3, abs=0)
    assert manifold.chordal_distance(x, y) == pytest.approx(length, rel=2e-3, abs=0)


@each(GEODESIC)
@given(seed=seeds, length=st.floats(0, 1.5))
def test_log_inverts_exp(manifold, seed, length):
    x, v = point_and_tangent(manifold, seed)
    y = manifold.exp(x, length * v)
    assert flatten(manifold.log(x, y)) == pytest.approx(flatten(length * v), abs=1e-9)
    assert manifold.dist(x, manifold.pair_mean(x, y)) == pytest.approx(length / 2, abs=1e-9)


@each(ALL)
@given(seed=seeds)
def test_distance_is_a_metric_and_align_is_nearest(manifold, seed):
    x, y, z = (manifold.random_point(seed + i) for i in range(3))
    for distance in (manifold.dist, manifold.chordal_distance):
        assert distance(x, y) == pytest.approx(distance(y, x))
        assert distance(x, z) <= distance(x, y) + distance(y, z) + 1e-12
    aligned = manifold.align(y, x)
    assert manifold.dist(aligned, y) < 1e-8
    assert (
        np.linalg.norm(flatten(aligned) - flatten(x))
        <= np.linalg.norm(flatten(y) - flatten(x)) + 1e-9
    )


@each(ALL)
@pytest.mark.parametrize("name", ["dist", "chordal_distance"])
def test_distances_work_inside_a_cost(manifold, name):
    y, distance = manifold.random_point(1), getattr(manifold, name)
    for cost in (lambda x: distance(x, y), lambda x: distance(y, x)):
        assert mk.diagnostics.check_subgradient(mk.Problem(manifold, cost), y, rng=0).failures == []


def ascent(cost, x):
    """The Euclidean gradient. autograd's is its conjugate, and it knows only plain tuples."""

    def plain(value):
        return tuple(map(plain, value)) if isinstance(value, tuple) else value

    return map_arrays(anp.conj, autograd.grad(cost)(plain(x)))


def slope(manifold, cost, x, v, step=1e-5):
    ahead, behind = (cost(manifold.retraction(x, t * v)) for t in (step, -step))
    return (ahead - behind) / (2 * step)


@each(CURVED_OR_FLAT)
def test_hessian_matches_finite_differences(manifold):
    """Along a geodesic, a linear cost has the second derivative ⟨v, Hess v⟩."""
    x, v = point_and_tangent(manifold)
    gradient = unflatten(np.random.default_rng(5).normal(size=flatten(x).size), x)
    zero, w = manifold.zero_vector(x), manifold.random_tangent_vector(x, 1)
    Hv, Hw = (manifold.euclidean_to_riemannian_hessian(x, gradient, zero, u) for u in (v, w))
    costs = [flatten(gradient) @ flatten(manifold.exp(x, t * v)) for t in (-1e-3, 0, 1e-3)]
    assert manifold.inner_product(x, v, Hv) == pytest.approx(np.diff(costs, 2)[0] / 1e-6, abs=1e-5)
    if "Grassmann" not in str(manifold):  # there a linear cost is no function of the subspace
        assert manifold.inner_product(x, w, Hv) == pytest.approx(manifold.inner_product(x, v, Hw))
    assert flatten(manifold.projection(x, Hv)) == pytest.approx(flatten(Hv))


@each(CURVED_OR_FLAT)
@pytest.mark.parametrize("length", [0, 1e-9, 1e-3, 1.2])
@pytest.mark.parametrize("chordal", [False, True])
def test_the_array_under_a_distance_is_differentiated_rightly(manifold, length, chordal):
    """The solver pulls back any multiplier through it, not only the array's own direction."""
    x, v = point_and_tangent(manifold)
    y = manifold.random_equivalent(manifold.exp(x, length * v), 0)
    array = manifold._chord if chordal else manifold._arc
    z = array(x, y)
    weights = unflatten(np.random.default_rng(2).normal(size=flatten(z).size), z)
    for point, pair in ((x, lambda p: array(p, y)), (y, lambda p: array(x, p))):

        def cost(p, pair=pair):
            return anp.sum(anp.real(weights * pair(p)))

        w = manifold.random_tangent_vector(point, 3)
        claimed = manifold.coordinates(point).of_gradient(ascent(cost, point))
        expected = slope(manifold, cost, point, w)
        assert claimed @ manifold.coordinates(point).of_tangent(w) == pytest.approx(
            expected, abs=1e-7
        )


@each([m for m in CURVED_OR_FLAT if m.num_values == 1])
@pytest.mark.parametrize("length", [0, 1e-7, 1.2])
def test_distances_have_second_derivatives(manifold, length):
    (x, v), u = (
        point_and_tangent(manifold),
        manifold.random_tangent_vector(manifold.random_point(0), 1),
    )
    y = manifold.exp(x, length * u) if length else x
    for cost in (lambda p: manifold.dist(p, y) ** 2, lambda p: manifold.dist(y, p) ** 2):
        change = ascent(lambda p, f=cost: anp.sum(anp.real(autograd.grad(f)(p) * v)), x)
        hessian = manifold.euclidean_to_riemannian_hessian(x, ascent(cost, x), change, v)
        costs = [cost(manifold.exp(x, t * v)) for t in (-1e-3, 0, 1e-3)]
        expected = np.diff(costs, 2)[0] / 1e-6
        assert manifold.inner_product(x, v, hessian) == pytest.approx(expected, abs=1e-5)


@each(GEODESIC)
def test_dist_exp_and_log_broadcast(manifold):
    x, y = manifold.random_point(0, (2, 1)), manifold.random_point(1, (3,))
    logs, distances = manifold.log(x, y), manifold.dist(x, y)
    assert distances.shape == manifold.chordal_distance(y, x).shape == (2, 3)
    assert manifold.dist(manifold.exp(x, logs), y) == pytest.approx(0, abs=1e-9)
    for i, j in np.ndindex(2, 3):
        one, other = pick(x, (i, 0)), pick(y, (j,))
        assert distances[i, j] == pytest.approx(manifold.dist(one, other))
        assert flatten(pick(logs, (i, j))) == pytest.approx(flatten(manifold.log(one, other)))
    point = pick(x, (0, 0))
    pulls = [pick(logs, (0, j)) / -distances[0, j] for j in range(3)]
    for cost in (lambda p: manifold.dist(p, y).sum(), lambda p: manifold.dist(y, p).sum()):
        gradient = manifold.euclidean_to_riemannian_gradient(point, ascent(cost, point))
        assert flatten(gradient) == pytest.approx(sum(map(flatten, pulls)))


@each([mk.SPD(3), mk.SPD(2, complex=True), mk.Hyperbolic(3), mk.Power(mk.Hyperbolic(2), 2)])
@given(seed=seeds)
def test_transport_is_parallel(manifold, seed):
    (x, v), y = point_and_tangent(manifold, seed), manifold.random_point(seed + 1)
    way = manifold.log(x, y)
    assert manifold.transport(x, y, way) == pytest.approx(-manifold.log(y, x))
    middle = manifold.exp(x, 0.3 * way)
    carried = manifold.transport(middle, y, manifold.transport(x, middle, v))
    assert carried == pytest.approx(manifold.transport(x, y, v))
    assert manifold.norm(y, carried) == pytest.approx(1)


@each(ALL)
def test_coordinates_are_laid_out_in_blocks_and_vary_smoothly(manifold):
    x, v = point_and_tangent(manifold)
    numbers = manifold.coordinates(x).of_tangent(v)
    assert numbers.dtype == float
    assert numbers.size == np.prod(manifold.blocks)
    kept = manifold.coordinates(manifold.retraction(x, 1e-6 * v)).to_tangent(numbers)
    assert flatten(kept) == pytest.approx(flatten(v), abs=1e-4)
    if isinstance(manifold, mk.Power) and not isinstance(manifold.manifold, mk.Power):
        last = tuple(np.subtract(manifold.copies, 1))
        alone = manifold.manifold.coordinates(pick(x, last)).of_tangent(pick(v, last))
        assert numbers.reshape(manifold.blocks)[-1] == pytest.approx(alone)


@each(CURVED_OR_FLAT)
@pytest.mark.parametrize("length", [50, 1e4, 1e160, np.inf])
def test_a_long_step_never_raises(manifold, length):
    x, v = point_and_tangent(manifold)
    with np.errstate(invalid="ignore"):
        y = manifold.retraction(x, length * v)
    if np.isfinite(flatten(y)).all():
        manifold.check_point(y)
    else:
        assert length > 50


@each([mk.Stiefel(8, 3), mk.Grassmann(8, 3), mk.Rotations(3), mk.Rotations(5, 2)])
@pytest.mark.parametrize("size", [1e4, 1e9, 1e20, 1e200])
def test_ill_conditioned_tangent_stays_on_the_manifold(manifold, size):
    x, v = point_and_tangent(manifold)
    v[..., 1:] *= 1e-12
    y = manifold.retraction(x, size * manifold.projection(x, v))
    assert manifold.check_point(y) == pytest.approx(y, abs=1e-13)


@given(seed=seeds, size=st.floats(-12, 1))
def test_polar_agrees_with_the_svd(seed, size):
    A = mk.Stiefel(6, 3).random_point(seed) + 10**size * np.random.default_rng(1).normal(
        size=(6, 3)
    )
    left, _, right = np.linalg.svd(A, full_matrices=False)
    assert polar(A) == pytest.approx(left @ right, abs=1e-14)


def test_stiefel_geodesics_have_no_tangential_acceleration():
    stiefel = mk.Stiefel(6, 3)
    x, v = point_and_tangent(stiefel)
    before, here, after = (stiefel.exp(x, t * v) for t in (0.999, 1, 1.001))
    assert here.T @ here == pytest.approx(np.eye(3))
    assert stiefel.projection(here, before - 2 * here + after) == pytest.approx(0, abs=1e-11)


def test_principal_angles():
    e = np.eye(5)
    assert mk.principal_angles(e[:, :3], e[:, [0, 1, 3]]) == pytest.approx([0, 0, np.pi / 2])
    angles, Q = np.array([1e-10, 1.4]), mk.Stiefel(5, 5).random_point(0)
    A, B = Q[:, :2], (Q[:, :2] * np.cos(angles) + Q[:, 2:4] * np.sin(angles)) @ [[2, 1], [1, 3]]
    assert mk.principal_angles(A, B) == pytest.approx(angles, rel=1e-4, abs=0)
    assert mk.principal_angles([1, 1, 0, 0, 0], e[:, 1:4]) == pytest.approx([np.pi / 4])


def test_opposite_points():
    sphere, x = mk.Sphere(4), mk.Sphere(4).random_point(0)
    assert sphere.dist(x, -x) == pytest.approx(np.pi)
    assert sphere.exp(x, sphere.log(x, -x)) == pytest.approx(-x)
    assert np.linalg.norm(autograd.grad(sphere.dist)(x, -x)) == pytest.approx(1)
    assert not autograd.grad(sphere.dist)(x, x).any()
    rotations, R = mk.Rotations(3), mk.Rotations(3).random_point(0)
    for start in (np.eye(3), R):
        half_turn = start @ np.diag([-1.0, 1, -1])
        assert rotations.dist(start, half_turn) == pytest.approx(np.sqrt(2) * np.pi)
        assert rotations.exp(start, rotations.log(start, half_turn)) == pytest.approx(half_turn)


def test_low_rank_factors_are_equivalent_under_any_invertible_matrix():
    factors, G = mk.LowRankFactors(6, 5, 2), np.array([[3.0, 1], [0, -0.2]])
    U, V = factors.random_point(0)
    twin = U @ G, V @ np.linalg.inv(G).T
    assert flatten(factors.align((U, V), twin)) == pytest.approx(flatten(twin))
    assert factors.dist((U, V), (U[:, :1], V[:, :1])) == pytest.approx(
        np.linalg.norm(np.outer(U[:, 1], V[:, 1]))
    )
    assert factors.dist((U * (1 + 1e-12), V), twin) == pytest.approx(
        1e-12 * np.linalg.norm(U @ V.T), rel=1e-2, abs=0
    )


@pytest.mark.parametrize("n", [6, 1100])  # beyond a million entries, no matrix is formed
def test_low_rank_distance_broadcasts_and_has_second_derivatives(n):
    factors = mk.LowRankFactors(n, n - 1, 2)
    (U, V), y = factors.random_point(0), factors.random_point(1, (2,))
    differences, E = U @ V.T - y[0] @ y[1].mT, y[0][0]
    assert factors.dist((U, V), y) == pytest.approx(np.linalg.norm(differences, axis=(1, 2)))
    for other, D in (y, differences), ((U[None], V[None]), 0 * differences[:1]):
        half = autograd.grad(lambda U, other=other: anp.sum(factors.dist((U, V), other) ** 2) / 2)
        assert half(U) == pytest.approx(D.sum(axis=0) @ V)
        assert autograd.make_vjp(half)(U)[0](E) == pytest.approx(len(D) * E @ V.T @ V)


@pytest.mark.parametrize("shape", [(600, 5), (4, 5, 5)])
@pytest.mark.parametrize("size", [0, 1e-6, 1e-2, 1, 1e3])
@pytest.mark.parametrize("dtype", [float, complex])
def test_polar_of_tall_matrices_and_stacks(shape, size, dtype):
    rng = np.random.default_rng(0)
    A = np.linalg.qr(gaussian(rng, shape, dtype))[0] + size * gaussian(rng, shape, dtype)
    left, _, right = np.linalg.svd(A, full_matrices=False)
    assert polar(A) == pytest.approx(left @ right, abs=1e-13)


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_many_rotations_move_as_each_does_alone(n, size):
    many, one = mk.Rotations(n, 150), mk.Rotations(n)
    X, A = many.random_point(0), size * np.random.default_rng(1).normal(size=many.shape)
    V = many.projection(X, A)
    assert pytest.approx(np.array(list(map(one.projection, X, A))), abs=1e-14 * size) == V
    Y = many.retraction(X, V)
    assert pytest.approx(np.array(list(map(one.retraction, X, V))), abs=1e-14 * (1 + size)) == Y
    assert abs(Y.mT @ Y - np.eye(n)).max() < 1e-14


def test_product_vectors_add_like_vectors():
    x, v = point_and_tangent(mk.Product([mk.Sphere(3), mk.Euclidean(2)]))
    total = v
    total += np.float64(2) * v
    assert flatten(total) == pytest.approx(3 * flatten(v))
    assert len(total) == len(x)


@pytest.mark.parametrize(
    ("manifold", "point", "cause"),
    [
        (mk.Sphere(3), [1, 1, 0], "norm is 1.41"),
        (mk.Sphere(3), [0, 0, 0], "norm is 0"),
        (mk.Sphere(3), [1, 0], r"shape \(2,\)"),
        (mk.Sphere(2), [np.inf, 0], "infinite"),
        (mk.Stiefel(3, 2), np.ones((3, 2)), "XᵀX − I"),
        (mk.Rotations(2), np.diag([1, -1]), "determinant"),
        (mk.Product([mk.Sphere(2), mk.Sphere(2)]), [[1, 0]], "2 parts"),
        (mk.LowRankFactors(3, 2, 1), (np.ones((3, 1)), np.ones((3, 1))), r"point\[1\] has shape"),
    ],
)
def test_bad_points_are_named(manifold, point, cause):
    with pytest.raises(ValueError, match=cause):
        manifold.check_point(point)


@each([mk.Sphere(3), mk.Grassmann(3, 2), mk.Stiefel(3, 2), mk.Rotations(3), mk.Euclidean(3, 2)])
def test_distances_take_lists_and_never_stretch_a_point(manifold):
    x, y = manifold.random_point(0), manifold.random_point(1)
    for distance in (manifold.dist, manifold.chordal_distance):
        assert distance(x.tolist(), y.tolist()) == distance(x, y)
        with pytest.raises(ValueError, match="has shape"):
            distance(x, y[..., :1])


@each([m for m in GEODESIC if m.num_values == 1])
def test_exp_and_log_take_lists(manifold):
    (x, v), y = point_and_tangent(manifold), manifold.random_point(1)
    assert np.array_equal(manifold.exp(x.tolist(), v.tolist()), manifold.exp(x, v))
    assert np.array_equal(manifold.log(x.tolist(), y.tolist()), manifold.log(x, y))


def test_single_precision_points_are_repaired():
    B = mk.Stiefel(30, 5).check_point(mk.Stiefel(30, 5).random_point(0).astype(np.float32))
    assert pytest.approx(np.eye(5), abs=1e-14) == B.T @ B


@pytest.mark.parametrize(
    "make", [lambda: mk.Grassmann(3, 4), lambda: mk.LowRankFactors(3, 5, 4), lambda: mk.Sphere(2.5)]
)
def test_impossible_sizes(make):
    with pytest.raises(ValueError, match="must be"):
        make()
