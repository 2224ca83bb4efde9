"""How well the RRC constants are estimated, and whether their schedules keep the bound."""

import numpy as np

import manifoldkit as mk
from manifoldkit import diagnostics
from manifoldkit.problems import dpcp, odl

from .harness import table, timed

RADIUS = 0.1


def closed_form(D, seed):
    """Σ wᵢ|qᵢᵀb| over all rows of a random rotation Q but the first, which is the minimizer."""
    rng = np.random.default_rng(seed)
    Q, weights = mk.Stiefel(D, D).random_point(rng), rng.uniform(0.5, 2, D - 1)
    A = weights[:, None] * Q[1:]
    return mk.Problem(mk.Sphere(D), lambda b: mk.atoms.l1(A @ b)), Q, weights


def true_constants(weights, radius):
    alpha = weights.min() * (1 - radius**2 / 2) * np.sqrt(1 - radius**2 / 4)
    return alpha, np.linalg.norm(weights)


def planted(kind, seed):
    if kind.startswith("ODL"):
        signals = odl.random_instance(n_features=70, n_samples=5857, rng=seed)
        return odl.ODL(signals.Y, n_atoms=1), signals.dictionary[:, 0]
    cloud = dpcp.random_instance(n_features=30, codim=int(kind[-1]), outlier_ratio=0.7, rng=seed)
    return dpcp.DPCP(cloud.X, codim=int(kind[-1])), cloud.normals


def keeps_its_bound(problem, minimizer, seed):
    """Whether the predicted schedule does, from the worst point and a random one; and its β."""
    rrc = diagnostics.estimate_rrc(problem, minimizer, RADIUS, rng=seed)
    if rrc.refuted:
        return False, np.nan
    manifold, held = problem.manifold, []
    aside = RADIUS * manifold.random_tangent_vector(minimizer, seed)
    for start in (rrc.worst_point, manifold.retraction(minimizer, aside)):
        bound = diagnostics.rate_bound(rrc.alpha, rrc.xi, problem.distance(start, minimizer))
        options = {"max_iter": min(bound.steps_for(1e-9), 5000), "record": {"point": lambda x: x}}
        run = mk.solve(problem, bound.step, start, verify=False, **options)
        held.append(diagnostics.analyze_run(problem, run, minimizer, bound).bound_held)
    return all(held), bound.beta


def accuracy(D, seed):
    problem, Q, weights = closed_form(D, seed)
    seconds, rrc = timed(lambda: diagnostics.estimate_rrc(problem, Q[0], RADIUS, rng=seed), 1)
    return *np.divide([rrc.alpha, rrc.xi], true_constants(weights, RADIUS)), seconds


def run(shared):
    rows = []
    for D in (10, 100, 1000):
        alpha, xi, seconds = np.transpose([accuracy(D, seed) for seed in range(20, 25)])
        rows.append({"D": D, "α / truth": alpha.max(), "ξ / truth": xi.min(), "s": seconds.max()})
    table("Estimates on the closed form, worst of 5 seeds", rows)

    rows = []
    for kind in ("DPCP, codimension 1", "DPCP, codimension 5", "ODL, one column"):
        held, beta = zip(*(keeps_its_bound(*planted(kind, seed), seed) for seed in range(20, 30)))
        rows.append({"problem": kind, "bound kept": f"{sum(held)} of 10", "β": np.nanmedian(beta)})
    table("The predicted schedule", rows)
