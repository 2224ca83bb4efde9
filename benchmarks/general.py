"""`solve` with default settings on users' problems, beside pymanopt and smopt."""

import contextlib
import warnings
from functools import partial
from time import perf_counter

import numpy as np
import pymanopt
import scipy.sparse
import smopt
from pymanopt.optimizers import ConjugateGradient
from pymanopt.optimizers.line_search import AdaptiveLineSearcher
from scipy.stats import gmean

import manifoldkit as mk
from manifoldkit._utils.linalg import polar

from .harness import table, timed
from .suite import KINDS, make_case

ACCURACY = 1e-9
SEEDS = range(1000, 1020)
PEER_SEEDS = SEEDS[:10]


def conjugate_gradient(case, cost, start, line_search=None):
    """pymanopt's CG, on our manifold for its faster retraction, with no stop on the gradient."""
    manifold = case.manifold
    unpacked = pymanopt.function.autograd(manifold)(lambda *x: cost(x if len(x) > 1 else x[0]))
    optimizer = ConjugateGradient(
        verbosity=0, min_gradient_norm=0, min_step_size=1e-13, line_searcher=line_search
    )
    with warnings.catch_warnings(action="ignore"):
        return optimizer.run(pymanopt.Problem(manifold, unpacked), initial_point=start).point


def plain(case):
    yield conjugate_gradient(case, case.cost, case.start)


def smoothed(case):
    point = case.start
    for epsilon in 10.0 ** -np.arange(1, 12):
        # Each stage starts about 10ε from its minimizer, so its first trial step is that long.
        search = AdaptiveLineSearcher(initial_step_size=10 * epsilon)
        cost = partial(case.smoothed_cost, epsilon=epsilon)
        yield (point := conjugate_gradient(case, cost, point, search))


def ours(case):
    yield mk.solve(case.problem, x0=case.start, warn=False).point


def time_to_accuracy(method, case):
    """A method that works in stages may stop at the first that is accurate; ours is never told."""
    began = perf_counter()
    with contextlib.suppress(np.linalg.LinAlgError):
        for point in method(case):
            if case.error(point) < ACCURACY:
                return perf_counter() - began
    return np.nan


def sharp_problems():
    rows, ratios = [], {"CG": [], "smoothed CG": []}
    for kind in KINDS:
        row, seconds = {"problem": kind}, {}
        for name, method in [("solve", ours), ("CG", plain), ("smoothed CG", smoothed)]:
            seconds[name] = np.array(
                [time_to_accuracy(method, make_case(kind, s)) for s in PEER_SEEDS]
            )
            solved = seconds[name][np.isfinite(seconds[name])]
            row[name] = f"{len(solved)}" + (
                f" in {1e3 * np.median(solved):.0f} ms" if len(solved) else ""
            )
        for name, collected in ratios.items():
            if np.isfinite(ratio := seconds[name] / seconds["solve"]).any():
                collected.append(np.nanmedian(ratio))
        rows.append(row)
    table(f"Runs of {len(PEER_SEEDS)} that reach {ACCURACY:g}, and their median time", rows)
    table(
        "Time of the peer over ours, where both succeed",
        [{"peer": name, "kinds": len(r), "geometric mean": gmean(r)} for name, r in ratios.items()],
    )


def verdicts():
    steps = {
        "default": None,
        "RSGM()": mk.RSGM(),
        "Geometric(0.3, 0.9)": mk.RSGM(mk.Geometric(0.3, 0.9)),
        "Geometric(0.3, 0.7)": mk.RSGM(mk.Geometric(0.3, 0.7)),
        "Geometric(0.001, 0.9)": mk.RSGM(mk.Geometric(1e-3, 0.9)),
        "Constant(0.0001)": mk.RSGM(mk.Constant(1e-4)),
    }
    rows = []
    for name, step in steps.items():
        errors, converged, spurious, evaluations = [], [], 0, []
        for kind in KINDS:
            for seed in SEEDS:
                case = make_case(kind, seed)
                result = mk.solve(case.problem, step, case.start, max_iter=step and 600, warn=False)
                errors.append(case.error(result.point))
                converged.append(result.converged)
                evaluations.append(result.n_evals)
                if result.converged and errors[-1] > 1e-5:  # is it at least a local minimizer?
                    again = mk.solve(case.problem, mk.SpaceDilation(1e-6), result.point, warn=False)
                    spurious += again.cost < result.cost * (1 - 1e-7)
        solved, converged = np.array(errors) < ACCURACY, np.array(converged)
        rows.append(
            {
                "step": name,
                "solved": f"{solved.sum()} of {len(solved)}",
                "solved, not called converged": (solved & ~converged).sum(),
                "converged elsewhere": (converged & (np.array(errors) > 1e-5)).sum(),
                "of those, not minimizers": spurious,
                "most evaluations": max(evaluations),
            }
        )
    table("Verdicts over the suite", rows)


def ring_hamiltonian(n, seed):
    ring = 2 * np.eye(n) - np.roll(np.eye(n), 1, axis=0) - np.roll(np.eye(n), -1, axis=0)
    return scipy.sparse.csr_array(ring / (2 * (50 / n) ** 2))


def negative_covariance(n, seed):
    A = np.random.default_rng(seed).standard_normal((50, n))
    return -np.corrcoef(A.T)


def race_smopt(H, p, weight, seed):
    """Seconds of each, and how far each cost is above the lower of the two."""
    stiefel = mk.Stiefel(H.shape[0], p)
    start = stiefel.random_point(seed)

    def smooth(X):
        return np.vdot(X, product := H @ X), 2 * product

    problem = mk.CompositeProblem(stiefel, smooth, mk.L1(weight), gradient=True)
    our_time, result = timed(lambda: mk.solve(problem, x0=start), 2)
    options = {"prox": partial(smopt.prox_l1, gamma=weight), "maxit": 20_000, "gtol": 1e-8}
    their_time, (X, _) = timed(
        lambda: smopt.slpg(smooth, smopt.Stiefel(*start.shape), start, verbosity=0, **options), 2
    )
    costs = np.array([result.cost, problem.cost(polar(X))])
    return our_time, their_time, *costs


def composite_problems():
    rows = []
    for name, matrix, n, p, weight in [
        ("compressed modes", ring_hamiltonian, 64, 4, 0.1),
        ("compressed modes", ring_hamiltonian, 256, 4, 0.1),
        ("compressed modes", ring_hamiltonian, 1024, 4, 0.1),
        ("sparse PCA", negative_covariance, 300, 5, 0.5),
        ("sparse PCA", negative_covariance, 1500, 5, 1.0),
    ]:
        runs = np.array([race_smopt(matrix(n, seed), p, weight, seed) for seed in PEER_SEEDS])
        lowest = runs[:, 2:].min(axis=1, keepdims=True)
        good = runs[:, 2:] <= lowest + 0.05 * np.abs(lowest)  # local minima differ by a few percent
        ours_ms, theirs_ms = 1e3 * np.median(runs[good.all(axis=1), :2], axis=0)
        rows.append(
            {
                "problem": f"{name}, {n} × {p}",
                "solve": f"{good[:, 0].sum()} in {ours_ms:.0f} ms",
                "smopt": f"{good[:, 1].sum()} in {theirs_ms:.0f} ms",
                "ratio": theirs_ms / ours_ms,
            }
        )
    table(f"Runs of {len(PEER_SEEDS)} within 5% of the lower cost, and median time", rows)


def run(shared):
    sharp_problems()
    composite_problems()
    verdicts()
