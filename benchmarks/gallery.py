"""The gallery: published optima, public pose graphs, and each problem at two sizes."""

from functools import partial

import numpy as np
from sklearn.datasets import load_digits, load_wine
from sklearn.preprocessing import scale

import manifoldkit as mk

from . import gallery_optima, gallery_poses
from .gallery_harness import in_a_fresh_process, measured, script
from .harness import table, timed

SEED = 100
MAX_SECONDS = 60


def variation(module, n, weight):
    noisy = module.make_instance(SEED, n)[0]
    return module.make_problem(noisy, weight), noisy


def covariances(module, n):
    C = module.make_instance(SEED, n, n_trials=200, n_spoiled=50)[0]
    return module.make_problem(C), C.mean(axis=0)


def hyperbolic(module, n):
    return module.make_problem(module.make_instance(SEED, n - n // 5, n // 5)), None


def ball(module, n):
    points = module.make_instance(SEED, n)
    return module.make_problem(module.SPHERE, points), points[0]


def from_two_arrays(module, size):
    return module.make_problem(*module.make_instance(SEED, size)[:2]), None


def ground(module, n):
    return module.make_problem(module.make_instance(SEED, n)[0]), None


def diffraction(module, n):
    *patterns, _ = module.make_instance(SEED, n)
    return module.make_problem(*patterns), module.spectral_start(*patterns)


def modes(module, n):
    return module.make_problem(n), None


def clustering(module, n):
    L = module.make_instance(SEED, n_each=n // 4)[0]
    return module.make_problem(L, 4, 1 / n), module.lowest_eigenvectors(L, 4)


def real_table(name):
    samples, groups = {"wine": load_wine, "digits": load_digits}[name](return_X_y=True)
    return scale(samples, with_std=name == "wine"), groups


def nonnegative(module, name):
    return module.make_problem(np.cov(real_table(name)[0].T)), None


def fair(module, name):
    return module.make_problem(module.group_covariances(*real_table(name)), 5), None


def l1(module, name):
    return module.make_problem(real_table(name)[0], 5), None


# The script: how to get its problem and start, the two sizes, and what they count.
CASES = {
    "nonnegative_pca": (nonnegative, ["wine", "digits"], "{}"),
    "fair_pca": (fair, ["wine", "digits"], "{}"),
    "l1_pca": (l1, ["wine", "digits"], "{}"),
    "sparse_spectral_clustering": (clustering, [100, 400], "{} digits"),
    "sphere_image": (partial(variation, weight=0.2), [32, 128], "{0} × {0}"),
    "phase_image": (partial(variation, weight=0.35), [32, 128], "{0} × {0}"),
    "diffusion_tensors": (partial(variation, weight=0.3), [12, 32], "{0} × {0}"),
    "covariance_median": (covariances, [6, 64], "200 of {0} × {0}"),
    "hyperbolic_median": (hyperbolic, [100, 100_000], "{:,} points"),
    "enclosing_ball": (ball, [100, 100_000], "{:,} points"),
    "rigid_registration": (from_two_arrays, [500, 100_000], "{:,} matches"),
    "ground_plane": (ground, [1500, 100_000], "{:,} points"),
    "complex_phase_retrieval": (diffraction, [32, 256], "{0} × {0}"),
    "spectral_procrustes": (from_two_arrays, [(10, 6), (100, 40)], "{0[0]} × {0[1]}"),
    "compressed_modes": (modes, [64, 512], "{} × 4"),
}


def at_size(name, size):
    """The floor is the time that the same number of plain calls of the cost would take."""
    state, _, unit = CASES[name]
    problem, start = state(script(name), size)
    options = {"x0": start, "rng": SEED + 1, "max_time": MAX_SECONDS, "warn": False}
    solve = partial(mk.solve, problem, **options)
    seconds, megabytes, result = measured(solve)
    if seconds < 1:  # a new process is slow at first
        seconds = timed(solve, 2)[0]
    floor = result.n_evals * timed(partial(problem.cost, result.point), 10)[0]
    return {
        "Script": f"`{name}`",
        "Size": unit.format(size),
        "Status": result.status.value,
        "Evaluations": f"{result.n_evals:,}",
        "Seconds": seconds,
        "Over the floor": round(seconds / floor, 1),
        "MB": round(megabytes),
    }


def rows():
    for name, (_, sizes, _) in CASES.items():
        yield from (in_a_fresh_process(at_size, name, size) for size in sizes)


def run(shared):
    table("Pose graphs", list(gallery_poses.rows(shared)))
    table("Published optima", list(gallery_optima.rows()))
    table("Small and large", list(rows()))
