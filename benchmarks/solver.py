"""Plain costs under default settings: beside specialists' methods, beside CVXPY, and at scale."""

import runpy
from functools import partial

import autograd.numpy as np
from scipy.stats import gmean

import manifoldkit as mk
from manifoldkit import atoms
from manifoldkit.problems import odl

from . import convex, plain_costs
from .harness import peak_bytes, table, timed

SEEDS = range(1000, 1005)


def specialists(cases):
    rows = []
    for name, make in cases.items():
        races, solves = [], []
        for seed in SEEDS:
            case = make(seed)
            problem = getattr(plain_costs, name)(case.data, case.start)
            races.append(case.race(points(problem, case.start)))
            solves.append(mk.solve(problem, x0=case.start, warn=False))
        theirs, ours = np.transpose(races)
        rows.append(
            {
                "problem": name.replace("_", " "),
                "specialist, s": np.median(theirs),
                "ours, s": np.median(ours),
                "speed": gmean(theirs / ours),
                "converged": sum(result.converged for result in solves),
                "longest solve, s": max(result.time for result in solves),
            }
        )
    mean = {"problem": "geometric mean", "speed": gmean([row["speed"] for row in rows])}
    table(f"Time to all but 1e-6 of the specialist's gain, on {len(SEEDS)} seeds", [*rows, mean])


def points(problem, start):
    """A generator, so that the race's clock also sees the first evaluation."""
    for current in mk.iterate(problem, x0=start):
        yield current.point


def convex_problems():
    rows = {"ordinary": [], "wild": []}
    for seed in range(1000, 1200):
        case = convex.random_problem(seed)
        if not (reference := case.reference()):
            continue
        result = mk.solve(case.problem, rng=seed, warn=False)
        status = mk.Status.CONVERGED if reference.status == "optimal" else mk.Status.INFEASIBLE
        outcome = result.status is status, *case.errors(result, reference), result.n_evals
        rows["wild" if case.is_wild else "ordinary"].append(outcome)
    table(
        "200 random convex problems, as far as CVXPY solves them",
        [
            {
                "units": units,
                "same status": f"{sum(same)} of {len(same)}",
                "worst cost": max(costs),
                "worst multiplier": max(multipliers),
                "median evaluations": int(np.median(evaluations)),
            }
            for units, outcomes in rows.items()
            for same, costs, multipliers, evaluations in [zip(*outcomes)]
        ],
    )


def sparse_pca(seed):
    A = np.random.default_rng(seed).standard_normal((50, 2000))
    A = (A - A.mean(axis=0)) / (50**0.5 * A.std(axis=0))

    def smooth(X):
        return -np.sum((A @ X) ** 2)

    stiefel = mk.Stiefel(2000, 10)
    plain = mk.Problem(stiefel, lambda X: smooth(X) + 0.8 * atoms.l1(X))
    return plain, mk.CompositeProblem(stiefel, smooth, mk.L1(0.8))


def dictionary(seed):
    Y = odl.random_instance(70, rng=seed).Y
    return mk.Problem(mk.Stiefel(70, 70), lambda B: atoms.l1(Y @ B)), odl.ODL(Y)


def structured_problems():
    rows = []
    for name, make in [("sparse PCA, 2000 × 10", sparse_pca), ("ODL, D = 70", dictionary)]:
        runs = [[mk.solve(each, rng=seed + 1) for each in make(seed)] for seed in SEEDS]
        plain, structured = np.median([[run.time for run in pair] for pair in runs], axis=0)
        rows.append({"problem": name, "plain cost, s": plain, "its own class, s": structured})
    table("A plain cost beside the class that knows its structure", rows)


def images(make):
    rows = []
    for n in (162, 512):
        case = make(SEEDS[0], n=n)
        problem = plain_costs.sphere_image(case.data, case.start)
        run = partial(mk.solve, problem, x0=case.start, warn=False)
        seconds, result = timed(run, 1)
        reached = result.history["seconds"][result.history["residual"] <= 1e-6]
        rows.append(
            {
                "pixels": f"{n} × {n}",
                "ms a step": 1e3 * seconds / result.n_iter,
                "s to 1e-6": min(reached, default=np.nan),
                "s to the end": seconds,
                "status": result.status.value,
                "MB": peak_bytes(partial(run, max_iter=100)) / 1e6,
            }
        )
    table("Total variation of a sphere-valued image", rows)


def run(shared):
    cases = runpy.run_path(str(shared / "yardsticks.py"))["CASES"]
    specialists(cases)
    convex_problems()
    structured_problems()
    images(cases["sphere_image"])
