"""What the toolkit itself costs: the loop, the import, the estimators, and growth with size."""

import subprocess
import sys

import numpy as np
import pymanopt
from pymanopt.optimizers import SteepestDescent

import manifoldkit as mk
from manifoldkit import estimators
from manifoldkit.problems import dpcp, odl, rgnmr

from .harness import peak_bytes, table, timed


def loop():
    """A linear cost on Gr(30, 5): nearly free, and subtracted."""
    C, start = (
        np.random.default_rng(0).standard_normal((30, 5)),
        mk.Grassmann(30, 5).random_point(1),
    )

    def cost(B):
        return np.vdot(C, B)

    objective = timed(lambda: [cost(start) for _ in range(1000)])[0] / 1000
    theirs = pymanopt.manifolds.Grassmann(30, 5)
    numpy = pymanopt.function.numpy(theirs)
    problem = pymanopt.Problem(theirs, numpy(cost), euclidean_gradient=numpy(lambda B: C))
    descent = SteepestDescent(verbosity=0, max_iterations=200, min_gradient_norm=0, min_step_size=0)
    seconds, outcome = timed(lambda: descent.run(problem, initial_point=start), 9)
    peer = seconds / outcome.iterations - objective

    ours, rows = mk.Problem(mk.Grassmann(30, 5), cost, lambda B: C), []
    for name, step in [
        ("RSGM(Geometric)", mk.RSGM(mk.Geometric(0.1, 0.9))),
        ("RSGM()", mk.RSGM()),
        ("SpaceDilation()", mk.SpaceDilation()),
        ("default", None),
    ]:
        seconds, result = timed(
            lambda s=step: mk.solve(ours, s, start, max_iter=200, verify=False), 9
        )
        own = (seconds - result.n_evals * objective) / result.n_iter
        rows.append({"loop": name, "µs": 1e6 * own, "share of pymanopt's": own / peer})
    floor = timed(
        lambda: [(C - start @ (start.T @ C), start @ (start.T @ start)) for _ in range(1000)]
    )[0]
    rows += [
        {"loop": "pymanopt's SteepestDescent", "µs": 1e6 * peer},
        {"loop": "floor: four bare products", "µs": 1e3 * floor},
    ]
    table("The loop's own cost an iteration", rows)


def import_time():
    code = "import pymanopt, autograd, timeit; print(timeit.timeit('import {}', number=1))"

    def seconds(module):
        command = [sys.executable, "-c", code.format(module)]
        return min(float(subprocess.check_output(command)) for _ in range(5))

    table(
        "Import, after pymanopt and autograd",
        [{"module": "manifoldkit", "s": seconds("manifoldkit")}],
    )


def estimator_layers():
    rows = []
    for factor in (1, 20):
        X = dpcp.random_instance(30, 5, n_inliers=500 * factor, rng=7).X
        Y = odl.random_instance(20, 1000 * factor, rng=7).Y
        M = rgnmr.random_instance((300 * factor, 100), 3, rng=7).to_dense()
        for data, function, estimator in [
            (X, lambda X: dpcp.fit_subspace(X, 5, rng=0), estimators.RobustSubspace(codim=5)),
            (
                Y,
                lambda Y: odl.learn_dictionary(Y, rng=0),
                estimators.OrthogonalDictionaryLearning(),
            ),
            (M, lambda M: rgnmr.complete(M, 3, rng=0), estimators.RobustImputer(3)),
        ]:
            estimator.set_params(random_state=0)
            calls = {"function": function, "fit": estimator.fit, "transform": estimator.transform}
            times = {
                f"{name} ms": 1e3 * timed(lambda f=f, d=data: f(d))[0] for name, f in calls.items()
            }
            rows.append({"estimator": type(estimator).__name__, "shape": data.shape, **times})
    table("Estimators beside their functions", rows)


def more_samples(n, step=None):
    X = dpcp.random_instance(30, 5, n_inliers=n // 2, outlier_ratio=0.5, rng=7).X
    problem = mk.FiniteSum(mk.Grassmann(30, 5), lambda B, X: mk.atoms.l21(X @ B), X)
    return lambda: mk.solve(problem, step, rng=0)


def more_unknowns(n):
    target = np.random.default_rng(7).standard_normal(n)
    return lambda: mk.solve(mk.Problem(mk.Euclidean(n), lambda x: mk.atoms.l1(x - target)), rng=0)


def more_features(n):
    A = np.random.default_rng(7).standard_normal((20, n))
    A[:, :30] += 3 * A[:, -3:].repeat(10, axis=1)
    problem = mk.CompositeProblem(mk.Stiefel(n, 3), lambda X: -((A @ X) ** 2).sum(), mk.L1(100))
    return lambda: mk.solve(problem, x0=np.eye(n, 21)[:, ::10])


def growth():
    rows = []
    for name, make, n in [
        ("solve, samples", more_samples, 10_000),
        ("minibatches, samples", lambda n: more_samples(n, mk.MinibatchRSGM()), 10_000),
        ("solve, unknowns", more_unknowns, 10_000),
        ("ManPG, features", more_features, 2000),
    ]:
        jobs = [make(n), make(10 * n)]
        (small, _), (large, result) = (timed(job, 1) for job in jobs)
        memory = [peak_bytes(job) for job in jobs]
        row = {"feature": name, "n": n, "s": small, "MB": memory[0] / 1e6}
        rows.append(
            row
            | {
                "time at 10n": f"{large / small:.1f}×",
                "memory": f"{memory[1] / memory[0]:.1f}×",
                "status": result.status.value,
            }
        )
    table("Ten times the size", rows)


def run(shared):
    loop()
    import_time()
    estimator_layers()
    growth()
