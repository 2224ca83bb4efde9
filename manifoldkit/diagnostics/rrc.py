"""Estimates of the constants in the Riemannian regularity condition (RRC)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.arrays import Array, Point, Seed
from .._utils.inputs import as_array, check_positive
from .._utils.report import Report
from ..objectives import as_problem
from .runs import path_of
from .survey import ShellSurvey, survey

_UPPER = (
    "α is an upper estimate and ξ a lower one: a search can disprove the condition, but never "
    "prove it."
)


@dataclass(frozen=True, repr=False, eq=False)
class RRCEstimate(Report):
    """The outcome of `estimate_rrc`.

    Attributes
    ----------
    alpha
        The least RRC quotient found. The true α is at most this.
    xi
        The longest Riemannian subgradient found. The true ξ is at least this.
    radius
        The size ε of the neighbourhood.
    worst_point
        Where the quotient is `alpha`. It is the witness if the condition is refuted.
    worst_distance
        Its distance from the minimizer.
    refuted
        Whether the quotient is not positive somewhere, or falls to zero with the distance.
    n_evals
        The subgradients used.
    """

    alpha: float
    xi: float
    radius: float
    worst_point: Point
    worst_distance: float
    refuted: bool
    n_evals: int

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            "α ≤": self.alpha,
            "ξ ≥": self.xi,
            "worst point's distance": self.worst_distance,
            "evaluations": self.n_evals,
        }
        if not self.refuted:
            return f"RRC: no violation found within radius {self.radius:g}", values, _UPPER
        if self.alpha < -1e-8 * self.xi:
            cause = (
                "the subgradient step leads away. Either this is no minimizer, or the radius is "
                "too large, or the problem has a symmetry that it does not declare."
            )
        else:
            cause = (
                "the quotient is all but zero: α falls to zero with the radius. The minimum is "
                "smooth or flat in some direction, so there is no sharpness to rely on."
            )
        return (
            f"RRC refuted within radius {self.radius:g}",
            values,
            f"At the witness, worst_point, {cause}",
        )


@dataclass(frozen=True, repr=False, eq=False)
class RRCProfile(Report):
    """The outcome of `rrc_profile`: arrays with one value for each radius.

    Attributes
    ----------
    radii
        In increasing order.
    alphas, xis, refuted
        As in `RRCEstimate`, for the whole neighbourhood of each radius.
    at_radius
        The least quotient found near that distance alone.
    estimates
        The same as one `RRCEstimate` a radius, with the worst points.
    """

    radii: Array
    alphas: Array
    xis: Array
    refuted: Array
    at_radius: Array
    estimates: tuple[RRCEstimate, ...]

    @property
    def largest_radius(self) -> float:
        """The largest of the radii at which α stayed positive; 0 if there is none."""
        return float(self.radii[~self.refuted].max(initial=0.0))

    def _summary(self) -> tuple[str, Mapping[str, object], str]:
        values = {
            f"ε = {e.radius:.3g}": f"α ≤ {e.alpha:<10.4g} ξ ≥ {e.xi:<10.4g}{' refuted' * e.refuted}"
            for e in self.estimates
        }
        if not self.largest_radius:
            return "RRC refuted at every radius", values, ""
        return f"RRC: α stayed positive up to radius {self.largest_radius:.3g}", values, _UPPER


def estimate_rrc(
    problem: Any,
    minimizer: Point,
    radius: float = 0.1,
    rng: Seed = None,
    *,
    path: Any = None,
    effort: float = 1.0,
) -> RRCEstimate:
    """Estimate α and ξ within `radius` of `minimizer`, by searching for the worst points.

    The RRC asks that ⟨P(B) − B, −G(B)⟩ ≥ α·dist(B, B*) there, and the rate also needs
    ‖G(B)‖ ≤ ξ. Random points overestimate α more and more as the dimension grows, so the search
    is adversarial.

    Parameters
    ----------
    problem
        Its `align` gives P, so declared symmetries count.
    minimizer
        B*, accurate to about 1e-9.
    radius
        ε, in `problem.distance`: chordal, or geodesic if the manifold has its own metric.
    rng
        A seed or a `Generator`.
    path
        More points to try: a list, or a result solved with `record={"point": lambda x: x}`.
    effort
        Multiplies the number of searches.

    Examples
    --------
    >>> import manifoldkit as mk
    >>> problem = mk.Problem(mk.Sphere(3), lambda b: mk.atoms.l1(np.array([0, 3, 4]) * b))
    >>> rrc = estimate_rrc(problem, [1, 0, 0], radius=0.01, rng=0)
    >>> round(rrc.alpha, 2), round(rrc.xi, 2), rrc.refuted
    (3.0, 5.0, False)
    """
    radii = check_positive(radius, "radius") * np.array([0.3, 0.65, 1.0])
    return rrc_profile(problem, minimizer, radii, rng, path=path, effort=effort).estimates[-1]


def rrc_profile(
    problem: Any,
    minimizer: Point,
    radii: Sequence[float] | Array | None = None,
    rng: Seed = None,
    *,
    path: Any = None,
    effort: float = 1.0,
) -> RRCProfile:
    """`estimate_rrc` for many radii in one search; by default twelve, from 0.01 to 1.4."""
    problem = as_problem(problem)
    manifold = problem.manifold
    minimizer = manifold.check_point(minimizer, "minimizer")
    if manifold.dim == 0:
        raise ValueError(f"{manifold} has dimension 0: there is no neighbourhood to search.")
    radii = np.unique(np.geomspace(0.01, 1.4, 12) if radii is None else as_array(radii, "radii"))
    if not radii.size or radii[0] < 1e-8 * manifold.unit(minimizer):
        raise ValueError(f"The radii must be positive and well above rounding, got {radii}.")
    visited = [] if path is None else path_of(problem, path)
    visited = [x for x in visited if problem.distance(x, minimizer) > 1e-3 * radii[0]]
    effort = check_positive(effort, "effort")
    found = survey(problem, minimizer, list(radii), visited, effort, np.random.default_rng(rng))
    estimates = tuple(_within(found, index) for index in range(len(radii)))
    alphas, xis, refuted = map(np.array, zip(*((e.alpha, e.xi, e.refuted) for e in estimates)))
    at_radius = np.array([shell.alpha for shell in found.shells])
    return RRCProfile(radii, alphas, xis, refuted, at_radius, estimates)


def _within(found: ShellSurvey, index: int) -> RRCEstimate:
    shells = [found.nearest, found.near, *found.shells[: index + 1]]
    worst, xi = min(shells, key=lambda shell: shell.alpha), max(shell.xi for shell in shells)
    return RRCEstimate(
        alpha=worst.alpha,
        xi=xi,
        radius=float(shells[-1].radius),
        worst_point=worst.worst_point,
        worst_distance=worst.problem.distance(worst.worst_point, worst.minimizer),
        refuted=bool(worst.alpha <= 1e-8 * xi or found.vanishes),
        n_evals=sum(shell.n_evals for shell in shells),
    )
