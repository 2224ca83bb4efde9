"""Rounding, codes, clutter and ties: what sensors and tables do to a plane."""

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import manifoldkit as mk
from benchmarks.subspace_scenes import scene
from manifoldkit.problems import dpcp

seeds = pytest.mark.parametrize("seed", range(2))
LEVELS = [0.9, 0.1], [0.5, 0.5], [0.2] * 5


def plane(points, seed=0):
    return dpcp.fit_subspace(points, codim=1, affine=True, rng=seed)


def degrees(fit, normal):
    return np.degrees(mk.manifolds.principal_angles(fit.normals, normal)[0])


def room(rng, n=3000, share=0.4, noise=0.02, box=(10, 10, 5), slope=0.1):
    """A floor z = slope·x in the first rows, and clutter in the others."""
    points, count = rng.random((n, 3)) * box, round(share * n)
    points[:count, 2] = slope * points[:count, 0] + noise * rng.normal(size=count)
    return points, np.arange(n) < count


@seeds
@pytest.mark.parametrize("step", [0.005, 0.02, 0.05])
@pytest.mark.parametrize("share", [1, 0.4])
def test_a_rounded_floor_keeps_all_its_levels(seed, step, share):
    points, floor = room(np.random.default_rng(seed), share=share, slope=0)
    fit = plane(np.round(points / step) * step, seed)
    assert degrees(fit, [0, 0, 1]) < 0.1
    assert fit.inliers[floor].mean() > 0.95


@seeds
@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("turned", [False, True])
def test_a_wall_in_whole_millimetres_is_not_one_of_its_steps(seed, noise, turned):
    rng = np.random.default_rng(seed)
    xy = np.mgrid[-250:250:80j, -190:190:60j].reshape(2, -1).T
    depth = np.round(900 + xy @ [0.01, -0.017] + noise * rng.normal(size=len(xy)))
    turn = mk.Rotations(3).random_point(rng) if turned else np.eye(3)
    fit = plane(np.c_[xy, depth] @ turn.T, seed)
    assert degrees(fit, turn @ [0.01, -0.017, -1]) < 0.05
    assert fit.inliers.mean() > 0.99


@seeds
@pytest.mark.parametrize("slope", [0.05, 0.3, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_depth_from_whole_disparities(seed, slope, dtype):
    rng = np.random.default_rng(seed)
    rays = np.c_[np.mgrid[-0.4:0.4:70j, -0.3:0.3:50j].reshape(2, -1).T, np.ones(3500)]
    depth, wall = 3 / (1 - slope * rays[:, 0]), rng.random(3500) < 0.7
    depth = np.where(wall, depth, rng.uniform(1, depth))
    fit = plane((rays * (150 / np.round(150 / depth))[:, None]).astype(dtype), seed)
    assert degrees(fit, [slope, 0, -1]) < 0.5
    assert fit.inliers[wall].mean() > 0.9


@seeds
@pytest.mark.parametrize(
    ("chances", "factor", "n_wrong", "n_more"),
    [
        *[(p, *case, 0) for p in LEVELS for case in [(3, 0), (0, 0), (3, 200)]],
        *[(p, 3, 200, 6) for p in LEVELS[1:]],
        (LEVELS[0], 3, 0, 6),
    ],
)
def test_a_column_with_few_levels_is_not_called_constant(seed, chances, factor, n_wrong, n_more):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=1000), rng.choice(len(chances), 1000, p=chances)
    c = 2 * a + factor * b + 0.1 * rng.normal(size=1000)
    c[:n_wrong] = rng.permutation(c)[:n_wrong]
    fit = plane(np.c_[a, b, c, rng.integers(2, size=(1000, n_more))], seed)
    assert degrees(fit, [2, factor, -1] + [0] * n_more) < 1.5
    assert fit.inliers[n_wrong:].mean() > 0.95


@seeds
@pytest.mark.parametrize("noise", [0, 0.05])
def test_an_equation_among_yes_no_columns_does_not_hide_a_relation(seed, noise):
    rng = np.random.default_rng(seed)
    A, factors = np.c_[rng.normal(size=1000), rng.random((1000, 3)) < 0.2], [1, -1, 2, 0.5]
    y = A @ factors + noise * rng.normal(size=1000)
    y[:300] = rng.uniform(-6, 6, 300)
    fit = plane(np.c_[A, y], seed)
    assert degrees(fit, [*factors, -1]) < 20 * noise + 1e-9
    assert fit.inliers[300:].mean() > 0.95


def test_the_lipid_formula_among_patients_is_preferred_to_their_sex():
    # LDL cholesterol is commonly computed from the total, HDL and triglycerides.
    # The table holds the logarithm of the last, so the relation is curved and its errors taper off.
    with pytest.warns(mk.ConvergenceWarning, match="do not determine"):
        fit = plane(load_diabetes(as_frame=True).data)
    assert set(np.argsort(abs(fit.normals[:, 0]))[-4:]) == {4, 5, 6, 8}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("width", [20, 200])
def test_a_wall_that_lies_mostly_on_one_level_is_still_tilted(seed, width):
    xy = np.random.default_rng(seed).uniform(0, width, (3000, 2))
    fit = plane(np.c_[xy, np.round(0.8 * xy[:, 0] / width - 0.1)], seed)
    assert fit.inliers.mean() > 0.99


@seeds
@pytest.mark.parametrize("columns", [[2], [0, 1, 2]])
@pytest.mark.parametrize("share", [0.1, 0.4, 0.7])
def test_a_depth_of_zero_is_no_plane(seed, columns, share):
    rng = np.random.default_rng(seed)
    points, wall = room(rng, share=0.6)
    points[:, 2] += 2
    filled = rng.random(len(points)) < share
    points[np.ix_(filled, columns)] = 0
    fit = plane(points, seed)
    assert degrees(fit, [0.1, 0, -1]) < 0.1
    assert not fit.inliers[filled].any()
    assert fit.inliers[wall & ~filled].mean() > 0.97


@seeds
@pytest.mark.parametrize("column", [0, 2])
def test_a_constant_amid_noisy_samples_is_passed_over_with_a_doubt(seed, column):
    rng = np.random.default_rng(seed)
    points = room(rng, share=0.6)[0] - [5, 5, 2]
    points[rng.random(len(points)) < 0.7, column] = 0
    with pytest.warns(mk.ConvergenceWarning, match='code for "missing"'):
        assert degrees(plane(points, seed), [0.1, 0, -1]) < 0.3


@seeds
@pytest.mark.parametrize("column", [0, 1, 2])
def test_a_fill_value_that_touches_the_cloud_is_told_from_a_floor(seed, column):
    rng = np.random.default_rng(seed)
    points = room(rng, share=0.5)[0][:, [2, 1, 0]]
    points[rng.random(len(points)) < 0.6, column] = 0
    with pytest.warns(mk.ConvergenceWarning, match='code for "missing"'):
        assert degrees(plane(points, seed), [-1, 0, 0.1]) < 0.3


@seeds
def test_a_few_filled_rows_do_not_tilt_the_plane(seed):
    rng = np.random.default_rng(seed)
    points, _ = room(rng, share=0.7, noise=0.05, slope=0.02)
    points[rng.random(len(points)) < 0.3, 0] = 0
    assert degrees(plane(points, seed), [0.02, 0, -1]) < 0.1


@seeds
def test_depths_of_minus_one_along_the_rays(seed):
    rng = np.random.default_rng(seed)
    rays = np.c_[rng.uniform(-0.5, 0.5, (2000, 2)), np.ones(2000)]
    depths, holes = 2000 / (rays @ [0.1, 0, 1]) + 2 * rng.normal(size=2000), rng.random(2000) < 0.6
    fit = plane(rays * np.where(holes, -1, depths.round())[:, None], seed)
    assert degrees(fit, [0.1, 0, 1]) < 0.1
    assert np.mean(fit.inliers == ~holes) > 0.99


@pytest.mark.parametrize("seed", range(6))
def test_boxes_on_an_exact_floor(seed):
    rng = np.random.default_rng(seed)
    parts = [np.c_[rng.uniform(0, 10, (1000, 2)), np.zeros(1000)]]
    for _ in range(5):
        faces, axes = rng.random((400, 3)), rng.integers(3, size=400)
        faces[np.arange(400), axes] = np.where(axes == 2, 1, rng.integers(2, size=400))
        parts.append(faces * rng.uniform(0.5, 3, 3) + [*rng.uniform(0, 7, 2), 0])
    fit = plane(np.vstack(parts).round(3), seed)
    assert fit.distances[:1000].max() < 1e-9


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{"codim": 1}, {"affine": True}])
def test_a_table_of_flags_without_an_offset_or_a_dimension(seed, options):
    rng = np.random.default_rng(seed)
    A = np.c_[2 * rng.normal(size=(1000, 3)), rng.random((1000, 4)) < 0.15]
    factors = rng.uniform(0.5, 2, 7)
    y = A @ factors + 0.02 * rng.normal(size=1000)
    y[:200] = rng.permutation(y)[:200]
    fit = dpcp.fit_subspace(np.c_[A, y], **options, rng=seed)
    assert fit.codim == 1
    assert degrees(fit, [*factors, -1]) < 0.5


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("turned", [False, True])
def test_the_lattice_of_pixels_and_disparities_holds_no_plane_of_its_own(seed, turned):
    rng = np.random.default_rng(seed)
    rays = np.c_[np.mgrid[-0.5:0.5:50j, -0.4:0.4:37j].reshape(2, -1).T, np.ones(1850)]
    normal = np.r_[rng.uniform(-0.4, 0.4, 2), 1]
    turn = mk.Rotations(3).random_point(rng) if turned else np.eye(3)
    points = rays * (50 / np.round(50 * rays @ normal))[:, None] @ turn
    fit = plane(points.astype(np.float32), seed)
    assert degrees(fit, normal @ turn) < 0.3
    assert fit.inliers.mean() > 0.99


@pytest.mark.filterwarnings("ignore::manifoldkit.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(10))
def test_a_small_floor_under_flat_clutter_is_found(seed):
    points, floor = room(np.random.default_rng(seed), 560, 0.14, 0.01, (30, 20, 3), 0.02)
    assert plane(points, seed).distances[floor].mean() < 0.015


@pytest.mark.filterwarnings("ignore::manifoldkit.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(10))
def test_a_rounded_ramp_does_not_turn_a_floor_into_a_fill_value(seed):
    points, floor = room(np.random.default_rng(seed), noise=0, slope=0)
    points[~floor, 2] += 3
    points[-400:, 2] = 3 + 0.7 * points[-400:, 0] + 0.3 * points[-400:, 1]
    np.testing.assert_array_equal(plane(points.round(2), seed).inliers, floor)


@seeds
def test_the_exact_floor_below_a_floating_drawing(seed):
    points, floor = room(np.random.default_rng(seed), noise=0, slope=0)
    points[~floor, 2] += 2
    points[-500:, 2] = 3 + 0.3 * points[-500:, 0]
    np.testing.assert_array_equal(plane(points, seed).inliers, floor)


@seeds
@pytest.mark.parametrize("code", [-9999, 99, 1e30])
@pytest.mark.parametrize(
    ("columns", "share"), [([2], 0.1), ([2], 0.6), ([0], 0.3), ([0, 1, 2], 0.5)]
)
def test_fill_values_are_outliers(seed, code, columns, share):
    rng = np.random.default_rng(seed)
    points, floor = room(rng)
    filled = rng.random(len(points)) < share
    points[np.ix_(filled, columns)] = code
    fit = plane(points, seed)
    assert degrees(fit, [0.1, 0, -1]) < 0.1
    assert not fit.inliers[filled].any()
    assert fit.inliers[floor & ~filled].mean() > 0.97


@seeds
def test_fill_values_scattered_over_a_wide_table(seed):
    planted = dpcp.random_instance(20, 1, 1000, 0.4, rng=seed)
    filled = np.random.default_rng(seed).random(planted.X.shape) < 0.03
    fit = dpcp.fit_subspace(np.where(filled, -9999, planted.X), 1, rng=seed)
    assert planted.error(fit.normals) < 1e-9
    np.testing.assert_array_equal(fit.inliers, planted.inliers & ~filled.any(axis=1))


@seeds
@pytest.mark.parametrize("heights", ["any", "whole", "few"])
def test_the_exact_floor_of_a_drawing(seed, heights):
    rng = np.random.default_rng(seed)
    points, floor = room(rng, share=0.35, noise=0, box=(100, 100, 30), slope=0)
    if heights == "whole":
        points = np.ceil(points)
    elif heights == "few":
        points[~floor, 2] = rng.choice([4.5, 7.5, 9, 18, 25], np.sum(~floor))
    fit = plane(points, seed)
    assert degrees(fit, [0, 0, 1]) < 1e-9
    np.testing.assert_array_equal(fit.inliers, floor)


@seeds
def test_an_exact_relation_among_small_counts(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(10, size=(1000, 6))
    X[:600, 5] = X[:600, :3].sum(axis=1) - X[:600, 3]
    fit = plane(X, seed)
    assert degrees(fit, [1, 1, 1, -1, 0, -1]) < 1e-9
    np.testing.assert_array_equal(fit.inliers, X @ [1, 1, 1, -1, 0, -1] == 0)


@seeds
def test_one_hot_columns_sum_to_one(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[np.eye(4)[rng.integers(4, size=500)], rng.normal(size=(500, 2))]
    assert degrees(plane(X, seed), [1, 1, 1, 1, 0, 0]) < 1e-9


@seeds
def test_a_level_that_only_rounding_sets_apart_comes_with_a_doubt(seed):
    rng = np.random.default_rng(seed)
    points = np.c_[rng.uniform(0, 6, (1000, 2)), 3 * (np.arange(1000) >= 700)]
    with pytest.warns(mk.ConvergenceWarning, match="rounding"):
        fit = plane(points, seed)
    np.testing.assert_array_equal(fit.inliers, points[:, 2] == 0)


@seeds
@pytest.mark.parametrize("distance", [1e2, 1e5, 1e30])
def test_far_points_have_no_leverage(seed, distance):
    rng = np.random.default_rng(seed)
    points, _ = room(rng)
    points[-20:] = distance * rng.normal(size=(20, 3))
    points[-5:, 2] = 0.103 * points[-5:, 0]  # nearly on the floor
    assert degrees(plane(points, seed), [0.1, 0, -1]) < 0.1


@seeds
@pytest.mark.parametrize("box", [(10, 10, 10), (10, 10, 2), (100, 100, 5), (40, 3, 3)])
@pytest.mark.parametrize("height", [0, 0.5])
def test_a_plane_with_a_tenth_of_the_points(seed, box, height):
    points, floor = room(np.random.default_rng(seed), 5000, 0.1, box=box, slope=0)
    points[floor, 2] += height * box[2]
    fit = plane(points, seed)
    assert fit.distances[floor].mean() < 0.02
    assert fit.inliers[floor].mean() > 0.9


@seeds
@pytest.mark.parametrize("share", [0.1, 0.2])
def test_a_wall_in_a_flat_scene(seed, share):
    points, wall = room(np.random.default_rng(seed), 5000, share, box=(5, 100, 100), slope=0)
    points[wall, 2] += 30
    assert degrees(plane(points, seed), [0, 0, 1]) < 0.5


@pytest.mark.parametrize("seed", range(10))
def test_a_plane_among_two_dozen_points(seed):
    points, _ = room(np.random.default_rng(seed), 24, 0.7)
    assert degrees(plane(points, seed), [0.1, 0, -1]) < 1


def test_a_noisy_hyperplane_in_a_hundred_dimensions():
    planted = dpcp.random_instance(100, 1, 500, 0.5, noise=0.005, rng=0)
    assert degrees(dpcp.fit_subspace(planted.X, 1, rng=0), planted.normals) < 3


@seeds
@pytest.mark.parametrize("shape", ["clump", "pole"])
@pytest.mark.parametrize("share", [0.4, 0.6])
def test_a_dense_object_is_no_plane(seed, shape, share):
    rng = np.random.default_rng(seed)
    points, _ = room(rng, share=0.25)
    count = round(share * len(points))
    sizes = [0.02, 0.02, 0.02 if shape == "clump" else 1]
    points[-count:] = [3, 6, 3] + sizes * rng.normal(size=(count, 3))
    assert degrees(plane(points, seed), [0.1, 0, -1]) < 0.1


@seeds
def test_the_larger_plane_wins_over_the_sharper(seed):
    points, _ = room(np.random.default_rng(seed), share=0.5, noise=0.04)
    points[-600:, 0] = 3
    assert degrees(plane(points, seed), [0.1, 0, -1]) < 0.2


@seeds
@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("share", [0.15, 0.3, 0.5])
@pytest.mark.parametrize("axis", [0, 2])
def test_two_planes_that_tie_are_reported(seed, noise, share, axis):
    rng = np.random.default_rng(seed)
    points, floor = room(rng, share=share, noise=noise, slope=0)
    points[floor[::-1], axis] = 4 + noise * rng.normal(size=floor.sum())
    is_yes_no = (noise, share, axis) == (0, 0.5, 2)  # the height then has only two values
    with pytest.warns(mk.ConvergenceWarning, match="rounding" if is_yes_no else "Another subspace"):
        fit = plane(points, seed)
    assert fit.result.status is mk.Status.DOUBTFUL
    assert max(fit.inliers[floor].mean(), fit.inliers[floor[::-1]].mean()) > 0.95


@seeds
def test_two_hyperplanes_that_tie_are_reported(seed):
    X = np.vstack([dpcp.random_instance(12, 1, 400, 0.2, rng=2 * seed + k).X for k in (0, 1)])
    with pytest.warns(mk.ConvergenceWarning, match="Another subspace"):
        assert dpcp.fit_subspace(X, 1, rng=seed).inliers.sum() == 400


@seeds
@pytest.mark.parametrize("n", [30, 300, 5000])
@pytest.mark.parametrize("kind", ["cube", "box", "normal", "heavy", "ball", "skewed"])
def test_a_cloud_without_a_plane_is_reported(seed, n, kind):
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(n, 3))
    points = {
        "cube": rng.random((n, 3)),
        "box": rng.random((n, 3)) * [10, 10, 3],
        "normal": normal,
        "skewed": rng.exponential(size=(n, 3)),
        "heavy": normal / np.sqrt(rng.chisquare(3, (n, 1))),
        "ball": normal / np.linalg.norm(normal, axis=1, keepdims=True),
    }[kind]
    with pytest.warns(mk.ConvergenceWarning, match="do not determine"):
        assert plane(points, seed).result.status is mk.Status.DOUBTFUL


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(60, 2), (100, 3), (300, 4), (1000, 2), (1000, 3), (3000, 6)])
@pytest.mark.parametrize("law", [("lognormal", 0, 1.5), ("pareto", 3), ("chisquare", 1)])
def test_the_dense_edge_of_a_skewed_cloud_is_reported(seed, shape, law):
    points = getattr(np.random.default_rng(seed), law[0])(*law[1:], shape)
    with pytest.warns(mk.ConvergenceWarning, match="do not determine"):
        plane(points, seed)


@pytest.mark.filterwarnings("ignore::manifoldkit.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(40, 100))
def test_random_scenes(seed):
    case = scene(seed)
    fit = plane(case.points, seed)
    assert case.is_right(fit.normals[:, 0], fit.offset)


def test_a_slab_swollen_by_clumps_yields_to_the_floor_in_it():
    case = scene(70383)
    fit = plane(case.points, 70383)
    assert case.is_right(fit.normals[:, 0], fit.offset)


def test_a_thick_slab_through_clumps_does_not_hide_a_floor_that_it_crosses():
    case = scene(4238)
    fit = plane(case.points, 4238)
    assert case.is_right(fit.normals[:, 0], fit.offset)
