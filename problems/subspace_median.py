"""
The median of subspaces
=======================

Minimize the sum of the geodesic distances on the Grassmannian.

It stays on a cluster that holds a good share of the subspaces, where their mean is dragged away.

See Marrinan, Beveridge, Draper, Kirby and Peterson, "Finding the subspace mean or median to fit
your need" (2014). The check is the subspace on which the cluster was planted.
"""

import numpy as np
from _cli import run

import manifoldkit as mk
from manifoldkit import plotting

GRASSMANN = mk.Grassmann(12, 3)


def make_instance(seed, n_agreeing=9, n_others=11):
    """Different bases of one subspace, and some random subspaces."""
    rng = np.random.default_rng(seed)
    truth = GRASSMANN.random_point(rng)
    agreeing = [GRASSMANN.random_equivalent(truth, rng) for _ in range(n_agreeing)]
    return np.r_[GRASSMANN.random_point(rng, (n_others,)), agreeing], truth


def make_problem(subspaces, power=1):
    """The median; with power 2, the mean."""
    return mk.Problem(GRASSMANN, lambda B: (GRASSMANN.dist(B, subspaces) ** power).sum())


def draw(seed):
    subspaces, truth = make_instance(seed)
    record = {"distance": lambda B: GRASSMANN.dist(B, truth)}
    results = {
        name: mk.solve(make_problem(subspaces, power), x0=subspaces[0], record=record)
        for name, power in [("median", 1), ("mean", 2)]
    }
    print(results["median"])
    print(f"The planted subspace is {GRASSMANN.dist(results['median'].point, truth):.0e} away.")
    plotting.convergence(results).set_title("Distance from the 9 of 20 subspaces that agree")


if __name__ == "__main__":
    run(draw, __doc__)
