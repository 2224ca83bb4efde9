"""Random convex problems over all atoms and constraints, each written for us and for CVXPY."""

import warnings
from dataclasses import dataclass
from types import SimpleNamespace

import autograd.numpy as np
import cvxpy as cp

import manifoldkit as mk
from manifoldkit import atoms

# Each takes a vector of 36 entries or more, for us and for CVXPY.
TERMS = {
    "l1": (atoms.l1, cp.norm1),
    "norm": (atoms.norm, cp.norm2),
    "max_norm": (atoms.max_norm, cp.norm_inf),
    "hinge": (atoms.hinge, lambda z: cp.sum(cp.pos(z))),
    "max": (atoms.max, cp.max),
    "sum_largest": (lambda z: atoms.sum_largest(z, 4), lambda z: cp.sum_largest(z, 4)),
    "huber": (lambda z: atoms.huber(z, 0.5), lambda z: cp.sum(cp.huber(z, 0.5)) / 2),
    "l21": (lambda z: atoms.l21(_rows(z)), lambda z: cp.sum(cp.norm2(_rows(z), axis=1))),
    "nuclear": (lambda z: atoms.nuclear(_square(z)), lambda z: cp.normNuc(_square(z))),
    "spectral": (lambda z: atoms.spectral(_square(z)), lambda z: cp.sigma_max(_square(z))),
    "max_eigenvalue": (
        lambda z: atoms.max_eigenvalue(_square(z)),
        lambda z: cp.lambda_max((_square(z) + _square(z).T) / 2),
    ),
    "max of norms": (
        lambda z: atoms.max(atoms.norm(_rows(z), axis=1)),
        lambda z: cp.max(cp.norm2(_rows(z), axis=1)),
    ),
    "l1 squared": (lambda z: atoms.l1(z) ** 2 / 20, lambda z: cp.norm1(z) ** 2 / 20),
    "squares": (lambda z: atoms.norm(z) ** 2 / 5, lambda z: cp.sum_squares(z) / 5),
}


def _rows(z):
    return z[:36].reshape((12, 3), order="C")


def _square(z):
    return z[:36].reshape((6, 6), order="C")


@dataclass(frozen=True)
class Case:
    name: str
    problem: mk.Problem
    theirs: cp.Problem
    cost_unit: float
    constraint_units: list
    is_wild: bool

    def reference(self):
        """CVXPY's answer, or `None` if its solver fails."""
        strict = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-10)
        with warnings.catch_warnings(action="ignore"):
            try:
                self.theirs.solve(cp.CLARABEL, **strict)
            except cp.SolverError:
                return None
        duals = [each.dual_value for each in self.theirs.constraints]
        status = self.theirs.status.removesuffix("_inaccurate")
        return SimpleNamespace(status=status, cost=self.theirs.value, multipliers=duals)

    def errors(self, result, reference):
        """Of the cost and of the multipliers, in CVXPY's units."""
        if reference.status != "optimal":
            return 0.0, 0.0
        pairs = zip(result.multipliers, self.constraint_units, reference.multipliers)
        gaps = [
            np.abs(ours * unit / self.cost_unit - dual).max() / max(np.abs(dual).max(), 1)
            for ours, unit, dual in pairs
        ]
        cost = abs(result.cost / self.cost_unit - reference.cost) / max(abs(reference.cost), 1)
        return cost, max(gaps, default=0.0)


def random_problem(seed):
    """One to three terms and up to two constraints. Every third problem is in wild units."""
    rng = np.random.default_rng(seed)
    n, wild = int(rng.integers(2, 40)), seed % 3 == 2
    x, inside = cp.Variable(n), rng.normal(size=n)

    def units(*shape):
        return 10.0 ** rng.uniform(-4 * wild, 4 * wild, shape)

    scales, cost_unit = units(n), float(units())

    def term():
        name, m = str(rng.choice(list(TERMS))), int(rng.integers(36, 120))
        A, b, (ours, theirs) = rng.normal(size=(m, n)), rng.normal(size=m), TERMS[name]
        return name, lambda w: ours(A @ (w / scales) - b), theirs(A @ x - b)

    terms = [(rng.uniform(0.2, 2), *term()) for _ in range(rng.integers(1, 4))]
    ridge = rng.uniform(0.05, 1)  # some of the terms have no lower bound
    pull = [(atoms.l1, cp.norm1), (lambda z: z @ z, cp.sum_squares)][rng.integers(2)]
    if pull[0] is atoms.l1 and {"max_eigenvalue", "max", "sum_largest"} & {t[1] for t in terms}:
        ridge += 3

    def cost(w):
        total = sum(weight * ours(w) for weight, _, ours, _ in terms)
        return cost_unit * (total + ridge * pull[0](w / scales))

    def constraint():
        kind = str(rng.choice(["equality", "inequality", "bounds", "atom"]))
        m = {"equality": rng.integers(1, max(n // 2, 2)), "bounds": n}.get(kind, 2 * n)
        G = np.eye(n) if kind == "bounds" else rng.normal(size=(m, n))
        h, unit = G @ inside - (kind != "equality") * rng.random(m), units(m)
        if kind == "equality":
            return kind, mk.Zero(lambda w: unit * (G @ (w / scales) - h)), h - G @ x == 0, unit
        if kind != "atom":
            return kind, mk.Nonnegative(lambda w: unit * (G @ (w / scales) - h)), G @ x >= h, unit
        name, ours, theirs = term()
        top, unit = ours(scales * inside) * rng.uniform(0.5, 1.1), unit[0]
        return name, mk.Nonnegative(lambda w: unit * (top - ours(w))), theirs <= top, unit

    constraints = [constraint() for _ in range(rng.integers(3))]
    objective = sum(weight * theirs for weight, _, _, theirs in terms) + ridge * pull[1](x)
    return Case(
        f"n = {n}: {' + '.join(t[1] for t in terms)} with {[c[0] for c in constraints]}",
        mk.Problem(mk.Euclidean(n), cost, constraints=[c[1] for c in constraints]),
        cp.Problem(cp.Minimize(objective), [c[2] for c in constraints]),
        cost_unit,
        [c[3] for c in constraints],
        wild,
    )
