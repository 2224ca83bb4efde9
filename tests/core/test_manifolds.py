"""One suite of axioms for every manifold, then what is particular to each."""

import pickle

import autograd
import numpy as np
import pymanopt
import pytest
from hypothesis import given
from hypothesis import strategies as st

import manifoldkit as mk
from manifoldkit._utils.arrays import flatten, unflatten
from manifoldkit._utils.linalg import polar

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
]
CURVED_OR_FLAT = [*GEODESIC, mk.Stiefel(6, 3), mk.Stiefel(4, 4), mk.Stiefel(3, 1)]
ALL = [*CURVED_OR_FLAT, mk.LowRankFactors(6, 5, 2), mk.LowRankFactors(3, 1, 1)]
POINTLIKE = [mk.Grassmann(3, 3), mk.Sphere(1), mk.Stiefel(1, 1), mk.Rotations(1)]
seeds = st.integers(0, 2**32)


def each(manifolds):
    return pytest.mark.parametrize("manifold", manifolds, ids=str)


def point_and_tangent(manifold, seed=0):
    x = manifold.random_point(seed)
    return x, manifold.random_tangent_vector(x, seed)


@each(ALL + POINTLIKE)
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


@each(CURVED_OR_FLAT)
def test_hessian_matches_finite_differences(manifold):
    x, v = point_and_tangent(manifold)
    gradient = unflatten(np.random.default_rng(5).normal(size=flatten(x).size), x)
    ahead, behind = (
        manifold.projection(manifold.retraction(x, t * v), gradient) for t in (1e-6, -1e-6)
    )
    hessian = manifold.euclidean_to_riemannian_hessian(x, gradient, manifold.zero_vector(x), v)
    expected = manifold.projection(x, (ahead - behind) / 2e-6)
    assert flatten(hessian) == pytest.approx(flatten(expected), abs=1e-7)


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
    assert factors.dist((U * (1 + 1e-12), V), twin) == pytest.approx(
        1e-12 * np.linalg.norm(U @ V.T), rel=1e-2, abs=0
    )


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
def test_distances_take_lists_and_never_broadcast(manifold):
    x, y = manifold.random_point(0), manifold.random_point(1)
    for distance in (manifold.dist, manifold.chordal_distance):
        assert distance(x.tolist(), y.tolist()) == distance(x, y)
        with pytest.raises(ValueError, match="has shape"):
            distance(x, y[..., :1])


def test_single_precision_points_are_repaired():
    B = mk.Stiefel(30, 5).check_point(mk.Stiefel(30, 5).random_point(0).astype(np.float32))
    assert pytest.approx(np.eye(5), abs=1e-14) == B.T @ B


@pytest.mark.parametrize(
    "make", [lambda: mk.Grassmann(3, 4), lambda: mk.LowRankFactors(3, 5, 4), lambda: mk.Sphere(2.5)]
)
def test_impossible_sizes(make):
    with pytest.raises(ValueError, match="must be"):
        make()
