"""
Rotation averaging on a pose graph
==================================

Find a robot's orientations from its odometry and from loop closures, some of which are false.

Each edge measures Mᵢⱼ ≈ RᵢᵀRⱼ. Minimize Σ ‖RᵢMᵢⱼ − Rⱼ‖, starting from the odometry alone, which
drifts. The norms are not squared, so a false edge pulls no harder than a true one.

See Hartley, Trumpf, Dai and Li, "Rotation averaging" (2013). The check is a linear least-squares
fit (Martinec and Pajdla, 2007) that is told which edges are true.
"""

import numpy as np
import scipy.sparse
from _cli import run
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n_laps=10, lap=30, noise=0.02, false_share=0.1):
    """A spiral whose poses see those a lap before: (i, j, M), which are false, and the truth."""
    rng, n = np.random.default_rng(seed), n_laps * lap
    angles = np.c_[2 * np.pi * np.arange(n) / lap, np.linspace(-1, 1, n)]
    truth = Rotation.from_euler("ZY", angles).as_matrix()
    i, j = np.r_[: n - 1, : n - lap], np.r_[1:n, lap:n]
    M = truth[i].mT @ truth[j] @ Rotation.from_rotvec(rng.normal(0, noise, (len(i), 3))).as_matrix()
    M, false = with_false_closures(i, j, M, false_share, rng)
    return (i, j, M), false, truth


def with_false_closures(i, j, M, share, rng):
    """The measurements with a share of the loop closures made random, and which those are."""
    closures = np.flatnonzero(abs(i - j) > 1)
    false = np.isin(np.arange(len(i)), rng.choice(closures, round(share * len(closures)), False))
    return np.where(false[:, None, None], Rotation.random(len(i), rng=rng).as_matrix(), M), false


def make_problem(i, j, M):
    rotations = mk.Rotations(3, max(i.max(), j.max()) + 1)
    return mk.Problem(rotations, lambda R: mk.atoms.norm(R[i] @ M - R[j], axis=(1, 2)).sum())


def odometry(i, j, M):
    """The orientations that the edges from each pose to the next give, one after the other."""
    steps, R = dict(zip(i[j == i + 1], M[j == i + 1])), [np.eye(3)]
    for pose in range(len(steps)):
        R.append(R[-1] @ steps[pose])
    return np.array(R)


def least_squares(i, j, M):
    """Solve MᵢⱼᵀRᵢᵀ ≈ Rⱼᵀ for any matrices with R₀ = I, and round them to rotations."""
    n, rows = max(i.max(), j.max()) + 1, np.arange(len(i) + 1)
    tails, heads = (
        scipy.sparse.bsr_array((blocks, ends, rows), shape=(3 * len(i), 3 * n))
        for blocks, ends in [(M.mT, i), (np.tile(np.eye(3), (len(i), 1, 1)), j)]
    )
    normal = ((tails - heads).T @ (tails - heads)).tocsc()
    stacked = np.r_[np.eye(3), spsolve(normal[3:, 3:], -normal[3:, :3].toarray())]
    return mk.Rotations(3, n).nearest(stacked.reshape(n, 3, 3).mT)


def degrees_between(R, reference):
    """The angle at each pose, once the two maps are turned to agree."""
    aligned = mk.symmetries.rotation(reference.mT, R.mT)
    return np.degrees(Rotation.from_matrix(aligned @ R).magnitude())


def draw(seed):
    (i, j, M), false, truth = make_instance(seed)
    result = mk.solve(make_problem(i, j, M), x0=odometry(i, j, M))
    print(result)
    gap = degrees_between(result.point, least_squares(i[~false], j[~false], M[~false]))
    print(f"The fit to the true edges is {np.median(gap):.2f}° away (median).")

    maps = {
        "odometry": odometry(i, j, M),
        "least squares": least_squares(i, j, M),
        "sum of norms": result.point,
    }
    _, axes = plotting.subplots(1, 3, figsize=(12, 4.4))
    for ax, (name, R), colour in zip(axes, maps.items(), plotting.COLORS[2::-1]):
        x, y, z = mk.symmetries.rotation(R.mT, truth.mT)[:, 0].T  # where the robot looks
        ax.plot(x, 0.97 * z + 0.24 * y, color=colour, linewidth=1.6)
        error = np.median(degrees_between(R, truth))
        ax.set(title=f"{name}: median error {error:.1f}°", aspect="equal", ylim=(-1.05, 1.05))
        ax.set_axis_off()


if __name__ == "__main__":
    run(draw, __doc__)
