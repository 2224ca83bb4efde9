"""Two public pose graphs with false loop closures, beside GTSAM's robust solvers."""

from functools import partial

import gtsam
import numpy as np
from scipy.spatial.transform import Rotation

import manifoldkit as mk

from .gallery_harness import in_a_fresh_process, measured, script

pose_graph = script("pose_graph")
SEEDS = range(100, 103)


def instance(path, seed):
    """The edges, a tenth of the closures false; the fit to the true ones, and its noise level."""
    with np.load(path) as data:
        i, j, M = data["i"], data["j"], Rotation.from_quat(data["quaternion"]).as_matrix()
    M, false = pose_graph.with_false_closures(i, j, M, 0.1, np.random.default_rng(seed))
    told = pose_graph.least_squares(i[~false], j[~false], M[~false])
    misfits = Rotation.from_matrix((told[j].mT @ told[i] @ M)[~false]).as_rotvec()
    n_free = misfits.size - 3 * (len(told) - 1)
    return (i, j, M), told, np.sqrt((misfits**2).sum() / n_free)


def ours(edges, start, sigma):
    result = mk.solve(pose_graph.make_problem(*edges), x0=start, warn=False)
    return result.point, result.converged


def factor_graph(edges, start, noise):
    graph, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
    for i, j, M in zip(*edges):
        graph.add(gtsam.BetweenFactorRot3(int(i), int(j), gtsam.Rot3(M), noise))
    graph.add(gtsam.PriorFactorRot3(0, gtsam.Rot3(start[0]), gtsam.noiseModel.Unit.Create(3)))
    for pose, R in enumerate(start):
        values.insert(pose, gtsam.Rot3(R))
    return graph, values


def as_array(values):
    return np.array([values.atRot3(pose).matrix() for pose in range(values.size())])


def graduated(edges, start, sigma):
    """Graduated non-convexity, which is told that the odometry and the prior are true."""
    (i, j, _), parameters = edges, gtsam.GncLMParams()
    parameters.setKnownInliers([*np.flatnonzero(abs(i - j) == 1), len(i)])
    problem = factor_graph(edges, start, gtsam.noiseModel.Isotropic.Sigma(3, sigma))
    return as_array(gtsam.GncLMOptimizer(*problem, parameters).optimize()), None


def reweighted(loss, edges, start, sigma):
    """Levenberg–Marquardt with a robust loss, at its usual width in standard deviations."""
    width = {"Huber": 1.345, "Cauchy": 2.385}[loss]
    kernel = getattr(gtsam.noiseModel.mEstimator, loss).Create(width)
    noise = gtsam.noiseModel.Robust.Create(kernel, gtsam.noiseModel.Isotropic.Sigma(3, sigma))
    return as_array(
        gtsam.LevenbergMarquardtOptimizer(*factor_graph(edges, start, noise)).optimize()
    ), None


METHODS = {
    "`solve`": ours,
    "GTSAM, GNC": graduated,
    "GTSAM, Huber": partial(reweighted, "Huber"),
    "GTSAM, Cauchy": partial(reweighted, "Cauchy"),
}


def one_run(method, *arguments):
    return measured(partial(METHODS[method], *arguments))


def degrees_off(R, told):
    return np.median(pose_graph.degrees_between(R, told))


def rows(shared):
    for name in "garage", "sphere":
        cases = [instance(shared / "data" / f"pose_graph_{name}.npz", seed) for seed in SEEDS]
        start = pose_graph.odometry(*cases[0][0])
        errors = [degrees_off(start, told) for _, told, _ in cases]
        yield {"Graph": name, "Method": "the start", "Degrees off": max(errors)}
        for method in METHODS:
            runs = [in_a_fresh_process(one_run, method, edges, start, s) for edges, _, s in cases]
            seconds, megabytes, answers = zip(*runs)
            points, verdicts = zip(*answers)
            yield {
                "Graph": name,
                "Method": method,
                "Degrees off": max(degrees_off(R, case[1]) for R, case in zip(points, cases)),
                "Seconds": np.median(seconds),
                "Slowest": max(seconds),
                "MB": round(max(megabytes)),
                "Converged": "" if None in verdicts else f"{sum(verdicts)} of {len(runs)}",
            }
