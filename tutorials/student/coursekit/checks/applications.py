"""Lessons 4 to 7."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import stats

import manifoldkit as mk
from manifoldkit.problems import odl

from ..grading import call, exercise, expect, numbers_in, require
from .theory import l1_problem


@exercise("4.1")
def ransac_trials(answer: Any, rng: Generator) -> None:
    for share, size, confidence in (0.3, 2, 0.99), (0.2, 9, 0.9):
        trials = numbers_in(call(answer, share, size, confidence), ())
        require(trials == np.round(trials), "Round up to a whole number of trials.")
        mistakes = {
            "A sample is clean if all its points are inliers, whose share is 1 − outlier_share.": (
                stats.geom.ppf(confidence, share**size)
            )
        }
        hint = "If a trial succeeds with chance p, all T fail with chance (1 − p)ᵀ. Round T up."
        expect(trials, stats.geom.ppf(confidence, (1 - share) ** size), hint, mistakes)


@exercise("4.2")
def reweighted_normal(answer: Any, rng: Generator) -> None:
    X, b = rng.standard_normal((40, 4)), mk.Sphere(4).random_point(rng)
    found = numbers_in(call(answer, X, b), (4,))
    require(np.isclose(found @ found, 1), "Return a unit vector.")

    def eigenvector(power: int, index: int = 0) -> Any:
        vectors = np.linalg.eigh(X.T * np.abs(X @ b) ** -power @ X)[1]
        return mk.symmetries.sign(vectors[:, index], found)

    mistakes = {
        "That is PCA. Weight each sample by 1/|xᵀb|.": eigenvector(0),
        "Your weights are squared. To weight a square by w, scale the row by √w.": eigenvector(2),
        "The normal is the direction of least spread, not of most.": eigenvector(1, -1),
    }
    hint = "Take the eigenvector of Σ wᵢxᵢxᵢᵀ with the least eigenvalue. `eigh` returns columns."
    expect(found, eigenvector(1), hint, mistakes, rtol=1e-3)  # room for a guard against 1/0


@exercise("4.3")
def onto_plane(answer: Any, rng: Generator) -> None:
    normal, heights = mk.Sphere(3).random_point(rng), rng.standard_normal(8)
    feet = (
        mk.Grassmann(3, 1).projection(normal[:, None], rng.standard_normal((3, 8))).T + 2 * normal
    )
    lift, b = np.outer(heights, normal), np.append(normal, -2) / np.sqrt(5)
    mistakes = {
        "b has length 1 in R⁴, but n = b[:3] does not. Divide by nᵀn.": feet + 0.8 * lift,
        "Divide by the square of ‖n‖: n appears twice.": feet + (1 - 5**-0.5) * lift,
        "Your plane passes through the origin. Do not forget d = b[3].": feet - 2 * normal,
    }
    hint = "Move each point to p − t·n, with the t that makes nᵀ(p − t·n) + d zero."
    expect(call(answer, feet + lift, b), feet, hint, mistakes)


@exercise("5.1")
def atom_error(answer: Any, rng: Generator) -> None:
    planted, sphere = odl.random_instance(5, rng=rng), mk.Sphere(5)
    atom = planted.dictionary[:, 3]
    b = sphere.retraction(atom, 0.1 * sphere.random_tangent_vector(atom, rng))
    hint = "Compare b with every column of A (not with its rows), and keep the least distance."
    expect(call(answer, planted.dictionary, b), planted.error(b), hint)
    hint = "−a is as good an atom as a. Try both signs."
    expect(call(answer, planted.dictionary, -b), planted.error(b), hint)


@exercise("5.2")
def orthogonal_subgradient(answer: Any, rng: Generator) -> None:
    problem = l1_problem(mk.Stiefel(4, 4), Y := rng.standard_normal((30, 4)))
    B = problem.manifold.random_point(rng)
    G = numbers_in(call(answer, Y, B), (4, 4))
    require(
        np.linalg.norm(G) > 1e-9,
        "Your result is zero, as BBᵀ = I here. Use Stiefel's projection, not Grassmann's.",
    )
    mistakes = {
        "That is the Euclidean subgradient. Project it as in exercise 1.1.": (
            problem.cost_and_gradient(B)[1]
        )
    }
    hint = "Project Yᵀ·sign(YB) on the tangent space of Stiefel."
    expect(G, problem.subgradient(B), hint, mistakes)


@exercise("5.3")
def compress(answer: Any, rng: Generator) -> None:
    A = mk.Stiefel(5, 5).random_point(rng)
    codes = np.array([-3.0, 0.1, 2.0, -0.2, 0.5])
    kept = np.array([-3.0, 0, 2.0, 0, 0])
    mistakes = {
        "Keep the codes of largest magnitude: a large negative one counts.": A @ [0, 0, 2, 0, 0.5],
        "Those are the codes. Turn them back into a sample.": kept,
    }
    hint = "The codes are Aᵀy. Set all but the s largest to zero, and multiply by A."
    expect(call(answer, A, A @ codes, 2), A @ kept, hint, mistakes)
    expect(call(answer, A, A @ codes, 4), A @ (codes * [1, 0, 1, 1, 1]), hint)


@exercise("6.1")
def oversampling(answer: Any, rng: Generator) -> None:
    X = rng.standard_normal((12, 9))
    X.flat[rng.permutation(X.size)[:40]] = np.nan
    mistakes = {
        "U and V have r(n₁ + n₂) entries, but r² of those only change the basis.": 68 / 63,
        "Count the entries that are observed, not those that are NaN.": 40 / 54,
    }
    hint = "Divide the number of entries that are not NaN by the degrees of freedom."
    expect(call(answer, X, 3), 68 / 54, hint, mistakes)


@exercise("6.2")
def suspects(answer: Any, rng: Generator) -> None:
    L = rng.standard_normal((3, 4))
    residual = np.array([[0.1, -9, np.nan, 0.3], [2, np.nan, 0.2, -0.4], [0.5, 0, 7, -1]])
    for k, threshold in (3, 1.5), (5, 0.45):
        flags = numbers_in(call(answer, L + residual, L, k), L.shape) != 0
        require(
            not flags[np.isnan(residual)].any(),
            "You suspect entries that are missing. NumPy sorts NaN last: replace it first.",
        )
        require(flags.sum() == k, f"For k = {k} you flagged {flags.sum()} entries.")
        hint = "Rank the entries by the magnitude of X − L: an error can have either sign."
        expect(flags, np.abs(residual) > threshold, hint)


@exercise("6.3")
def bisection(answer: Any, rng: Generator) -> None:
    def search(truth: int) -> Any:
        asked = []

        def too_many(k: int) -> bool:
            asked.append(k)
            require(
                len(asked) <= 12,
                "Ten runs are enough for 1000 candidates. Halve the interval every time, and "
                "see that it still shrinks when high = low + 1.",
            )
            return k > truth

        return numbers_in(answer(too_many, 1000), ())

    for truth in (356, 0, 1, 999, 1000):
        found = search(truth)
        require(
            found == truth,
            f"With k* = {truth} you returned {found:g}. Keep low ≤ k* ≤ high, and remember that "
            "too_many(k*) is false.",
        )


@exercise("7.1")
def light_of(answer: Any, rng: Generator) -> None:
    for _ in range(3):
        scene = rng.uniform(0.2, 1, 41) ** 3
        frame = 0.8 * scene + 0.02 * rng.standard_normal(41) + (np.arange(41) < 10)
        kinks = frame / scene
        best = kinks[np.abs(frame - np.outer(kinks, scene)).sum(axis=1).argmin()]
        mistakes = {
            "That is least squares, which the foreground pulls.": frame @ scene / (scene @ scene),
            "That is the plain median of the ratios. Weight each by its uᵢ.": np.median(kinks),
        }
        hint = (
            "Sort the ratios xᵢ/uᵢ. Take the first at which the sum of the uᵢ passes half of all."
        )
        expect(call(answer, frame, scene), best, hint, mistakes, rtol=1e-4)


@exercise("7.2")
def foreground(answer: Any, rng: Generator) -> None:
    # In units of σ: normal noise, a bright and a dark object, and pixels just around the threshold.
    noise = stats.norm.ppf((np.arange(1548) + 0.5) / 1548)
    sizes = rng.permutation(np.r_[noise, np.repeat([60, -60], 24), 4.6, -4.6, 5.6, -5.6])
    sizes = sizes.reshape(40, 40)
    for sigma in (0.004, 2.5):
        background = 200 * sigma * rng.random(sizes.shape)
        mask = numbers_in(call(answer, background + sigma * sizes, background), sizes.shape) != 0
        require(mask[sizes < -6].all() or not mask.any(), "You miss a dark object. Use magnitudes.")
        require(
            mask[np.abs(sizes) > 5].all(),
            "You miss pixels more than 5σ away. The objects inflate a mean or a standard "
            "deviation: use the median of the magnitudes, over 0.6745.",
        )
        require(
            not mask[np.abs(sizes) < 5].any(),
            "You flag noise. The threshold is 5σ, with σ = median |r| / 0.6745.",
        )


@exercise("7.3")
def hold_out(answer: Any, rng: Generator) -> None:
    X = np.where(rng.random((100, 80)) < 0.4, np.nan, rng.standard_normal((100, 80)))
    observed = ~np.isnan(X)
    for share in (0.25, 0.6):
        training, hidden = numbers_in(call(answer, X, share, rng), (2, *X.shape), allow_nan=True)
        require(
            np.isin(hidden, (0, 1)).all(), "Return the table first and the Boolean matrix last."
        )
        hidden = hidden != 0
        require(
            not hidden[~observed].any(), "You hid entries that were missing: they test nothing."
        )
        found = hidden.sum() / observed.sum()
        hint = f"You hid {found:.0%} of the observed entries, not {share:.0%}."
        require(abs(found - share) < 0.03, hint)
        spread = min(hidden.any(axis=0).mean(), hidden.any(axis=1).mean())
        require(spread > 0.9, "You hid whole rows or columns. Draw a number for each entry.")
        require(
            np.isnan(training[hidden]).all(), "The training table still has the hidden entries."
        )
        same = np.array_equal(training[~hidden], X[~hidden], equal_nan=True)
        require(same, "The other entries must stay as they are.")
