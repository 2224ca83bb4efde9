"""
Rigid registration
==================

Align two point clouds from matches of which 80% are wrong.

Minimize Σ ‖Rpᵢ + t − qᵢ‖ over a rotation R and a shift t, from a random start. The wrong matches
pull in all directions and nearly cancel. If they agree on a second motion, this cost can be misled.

See Bouaziz, Tagliasacchi and Pauly, "Sparse iterative closest point" (2013). The check is Kabsch's
closed form (1976), which is told the right matches.
"""

import numpy as np
from _cli import run
from scipy.spatial.transform import Rotation

import manifoldkit as mk
from manifoldkit import plotting


def make_instance(seed, n=500, wrong_share=0.8, noise=0.03):
    """Points P on a knot, their matches Q on a moved copy, and which matches are right."""
    rng = np.random.default_rng(seed)
    s = rng.uniform(0, 2 * np.pi, n)
    P = np.c_[np.sin(s) + 2 * np.sin(2 * s), 0.7 * np.cos(s) - 1.4 * np.cos(2 * s), np.sin(3 * s)]
    Q = Rotation.random(rng=rng).apply(P) + np.array([7, 1, 2]) + rng.normal(0, noise, P.shape)
    right = np.arange(n) >= wrong_share * n
    Q[~right] = rng.permutation(Q[~right])
    return P, Q, right


def make_problem(P, Q):
    motions = mk.Product([mk.Rotations(3), mk.Euclidean(3)])
    return mk.Problem(motions, lambda R, t: mk.atoms.l21(P @ R.T + t - Q))


def kabsch(P, Q):
    """The motion (R, t) of least squares."""
    R = Rotation.align_vectors(Q - Q.mean(axis=0), P - P.mean(axis=0))[0].as_matrix()
    return R, Q.mean(axis=0) - R @ P.mean(axis=0)


def degrees_between(R, S):
    return np.degrees(Rotation.from_matrix(R.T @ S).magnitude())


def draw(seed):
    P, Q, right = make_instance(seed)
    result = mk.solve(make_problem(P, Q), rng=seed)
    print(result)
    (R, t), told = result.point, kabsch(P[right], Q[right])[0]
    print(f"The fit to the right matches is {degrees_between(R, told):.2f}° away.")
    print(f"Least squares on all matches is {degrees_between(kabsch(P, Q)[0], told):.2f}° from it.")

    _, (before, after) = plotting.subplots(1, 2, width_ratios=[2, 1], figsize=(12, 4.4))
    for k in range(0, len(P), 8):
        colour = plotting.COLORS[2] if right[k] else "lightgrey"
        before.plot(*np.c_[P[k], Q[k]][:2], color=colour, linewidth=1, zorder=1 + right[k])
    for ax, cloud, title in [
        (before, P, "one match in five is right"),
        (after, P @ R.T + t, "aligned"),
    ]:
        ax.plot(*Q.T[:2], "o", color=plotting.COLORS[4], markersize=6)
        ax.plot(*cloud.T[:2], ".", color=plotting.COLORS[0], markersize=4)
        ax.set_aspect("equal", adjustable="datalim")
        ax.set_title(title)
        ax.set_axis_off()


if __name__ == "__main__":
    run(draw, __doc__)
