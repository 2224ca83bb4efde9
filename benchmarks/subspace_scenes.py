"""Random scenes with one main plane, beside RANSAC that is given the best threshold."""

import warnings
from typing import NamedTuple

import numpy as np

import manifoldkit as mk
from manifoldkit.problems import dpcp

from .harness import table

CLUTTER = ("around", "above", "clumps", "furniture")
ROUNDING = ("none", "grid", "disparity")
LAWS = [("normal", 0, 1), ("exponential", 1), ("lognormal", 0, 1), ("chisquare", 1), ("pareto", 3)]


class Scene(NamedTuple):
    """The measured points, where those of the plane truly are, and their error across it."""

    points: np.ndarray
    truth: np.ndarray
    noise: float
    traits: tuple[str, ...]

    def is_right(self, normal: np.ndarray, offset: np.ndarray) -> bool:
        """Whether a plane misses the true one by less than a single measurement does."""
        return bool(np.sqrt(np.mean(((self.truth - offset) @ normal) ** 2)) < self.noise)


def clutter(kind: str, count: int, most: int, box: np.ndarray, rng) -> np.ndarray:
    """Outliers over the floor z = 0. No other plane gets more than `most` of them."""
    points = rng.random((count, 3)) * box
    if kind == "around":
        points[:, 2] -= box[2] * rng.uniform(0.2, 0.8)
    elif kind == "clumps":
        which = rng.integers(rng.integers(3, 12), size=count)
        sizes = rng.uniform(0.03, 0.15, (12, 3)) * box.min()
        points = (rng.random((12, 3)) * box)[which] + sizes[which] * rng.normal(size=(count, 3))
    elif kind == "furniture":
        for axis, face in enumerate(np.array_split(points[: min(3 * most, count)], 3)):
            face[:, axis] = box[axis] * rng.uniform(0.3, 1)
    return points


def scene(seed: int) -> Scene:
    """A floor with 10–90% of the points: cropped, thinned, turned, rounded, with far points."""
    rng = np.random.default_rng(seed)
    n, share = round(10 ** rng.uniform(2.7, 4.3)), rng.uniform(0.1, 0.9)
    box = np.array([10, rng.uniform(4, 10), rng.uniform(2, 10)])
    noise, count = 10 ** rng.uniform(-2.7, -1.4), round(share * n)
    kind, rounding = rng.choice(CLUTTER), rng.choice(ROUNDING)
    cropped, thinned, far = rng.random(3) < 0.4

    floor = rng.random((20 * count, 3)) * box * [1, 1, 0]
    chance = np.ones(len(floor))
    if cropped:
        chance *= np.linalg.norm(floor - floor[0], axis=1) < rng.uniform(4, 7)
    if thinned:  # as by a scanner, whose points thin out with range
        chance /= 1 + np.sum((floor - floor[0]) ** 2, axis=1)
    floor = floor[rng.choice(len(floor), count, replace=False, p=chance / chance.sum())]
    truth = np.r_[floor, clutter(kind, n - count, count // 2, box, rng)] - box * [0.5, 0.5, 0]

    # A plane nearly along the axes is the hard case for rounding.
    tilt = np.eye(3) + rng.choice([0, 0.003, 0.03, 3]) * rng.normal(size=(3, 3))
    turn = np.linalg.qr(tilt)[0]
    truth = truth @ turn.T + [0, 0, 25]
    points = truth + noise * rng.normal(size=truth.shape)
    step = noise * rng.uniform(0.5, 4)
    if rounding == "grid":
        points = np.round(points / step) * step
    elif rounding == "disparity":
        disparity = 25**2 / step / points[:, 2:]
        points *= disparity / np.round(disparity)
    error = np.sqrt(np.mean(((points - truth)[:count] @ turn[:, 2]) ** 2))
    if far:
        points = np.r_[points, 10 ** rng.uniform(2, 6) * rng.normal(size=(rng.integers(1, 20), 3))]

    flags = {"cropped": cropped, "thinned": thinned, "far points": far}
    flags["plane holds 10–20%"] = share < 0.2
    traits = ("all", f"clutter: {kind}", f"rounding: {rounding}", *filter(flags.get, flags))
    return Scene(rng.permutation(points), truth[:count], max(error, noise), traits)


def ransac_is_right(case: Scene, rng: np.random.Generator, n_trials: int = 2000) -> bool:
    """RANSAC with a last least-squares fit. It is right if it is so at any of five thresholds."""
    a, b, c = case.points[rng.integers(len(case.points), size=(3, n_trials))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    a, normals = a[lengths > 0], normals[lengths > 0] / lengths[lengths > 0, None]
    offsets = np.sum(normals * a, axis=1, keepdims=True)
    distances = np.abs(normals @ case.points[:5000].T - offsets)
    for threshold in case.noise * np.array([2, 3, 1, 5, 0.5]):
        best = np.count_nonzero(distances <= threshold, axis=1).argmax()
        inliers = case.points[np.abs(case.points @ normals[best] - offsets[best]) <= threshold]
        if case.is_right(np.linalg.eigh(np.cov(inliers.T))[1][:, 0], inliers.mean(axis=0)):
            return True
    return False


def trial(seed: int) -> tuple[tuple[str, ...], dict[str, bool]]:
    case = scene(seed)
    fit = quiet_fit(case.points, seed)
    right = case.is_right(fit.normals[:, 0], fit.offset)
    return case.traits, {
        "scenes": True,
        "RANSAC right": ransac_is_right(case, np.random.default_rng(seed)),
        "ours right": right,
        "right, with a doubt": right and not fit.result.converged,
        "wrong, with no doubt": fit.result.converged and not right,
    }


def quiet_fit(points: np.ndarray, seed: int) -> dpcp.SubspaceFit:
    with warnings.catch_warnings(action="ignore", category=mk.ConvergenceWarning):
        return dpcp.fit_subspace(points, codim=1, affine=True, rng=seed)


def with_fill_value(code: float, seeds: range) -> dict:
    """The same scenes, with the code in one column or in all, of 5–60% of the rows."""
    outcomes = []
    for seed in seeds:
        case, rng = scene(seed), np.random.default_rng([seed, 1])
        rows = rng.random(len(case.points)) < rng.uniform(0.05, 0.6)
        case.points[np.ix_(rows, [[0], [2], [0, 1, 2]][rng.integers(3)])] = code
        fit = quiet_fit(case.points, seed)
        outcomes.append((case.is_right(fit.normals[:, 0], fit.offset), fit.result.converged))
    return {
        "fill value": code,
        "right": outcomes.count((True, True)),
        "right, with a doubt": outcomes.count((True, False)),
        "wrong, with a doubt": outcomes.count((False, False)),
        "wrong, with no doubt": outcomes.count((False, True)),
    }


def without_a_plane(law: tuple, seeds: range) -> dict:
    """Independent columns: 30 to 4,000 samples in 2 to 6 dimensions."""
    n_converged = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        shape = round(10 ** rng.uniform(1.5, 3.6)), rng.integers(2, 7)
        n_converged += quiet_fit(getattr(rng, law[0])(*law[1:], shape), seed).result.converged
    return {"law": " ".join(map(str, law)), "no doubt": n_converged}


def run(first_seed: int, n_scenes: int = 1000) -> None:
    trials = [trial(seed) for seed in range(first_seed, first_seed + n_scenes)]
    rows = []
    for trait in sorted({trait for traits, _ in trials for trait in traits}):
        outcomes = [outcome for traits, outcome in trials if trait in traits]
        rows.append({"kind": trait} | {key: sum(o[key] for o in outcomes) for key in outcomes[0]})
    table(f"{n_scenes} random scenes", rows)
    seeds = range(first_seed, first_seed + 300)
    table("300 scenes with a fill value", [with_fill_value(code, seeds) for code in (-9999, 0, -1)])
    table("300 clouds without a plane", [without_a_plane(law, seeds) for law in LAWS])
