"""From a random dictionary to the exact one, in about thirty passes over some of the samples.

An iteration of these steps is several passes, since its true cost takes one over all the samples.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ...objectives import Problem
from ...steps import LBFGS, RSGM, Geometric, Iterate, Relay, Step
from ..exact_finish import fit_zeros
from ..robust import magnitude_quantile
from ..samples import sum_over_blocks, unit_rows
from .codes import SparseCodes
from .smoothed import FLAT, Smoothed

_PASSES = 10


@dataclass(frozen=True)
class CubePower(Step):
    """A power iteration that maximizes Σ|R|³ for the codes R = Y·B (Shen et al., 2020).

    Sparse codes have a large third moment, and this smooth measure is climbed in long strides:
    B ← polar(Yᵀ(R ⊙ |R|) − B·S). The diagonal S is what dense codes would contribute. Taking most
    of it away turns the plain iteration (S = 0) into nearly a Newton step, as in FastICA.
    """

    max_iter = 2
    preliminary = True

    def init(self, problem: SparseCodes, point: Array, /) -> Iterate[Any]:
        return Iterate(point, problem.cost(point), math.nan, None)

    def update(self, problem: SparseCodes, current: Iterate[Array], k: int, /) -> Iterate[Array]:
        few, D = problem.few, current.point.shape[1]
        samples, B = unit_rows(few.single)[:, :D], polar(current.point[:D])
        for passes in range(1, 2 * _PASSES + 1):  # noqa: B007
            B, before = _climb(samples, B), B
            if settled := bool(np.linalg.norm(B - before, axis=0).max() < 0.2):
                break
        return _arrive(
            problem, current, _unmix(few, few.point_of(B)), current.state, passes, settled
        )


def _climb(samples: Array, B: Array) -> Array:
    rounded = B.astype(np.float32)

    def terms(Y: Array) -> tuple[Array, Array, Array]:
        R = Y @ rounded
        size = np.abs(R)
        mass, energy = np.einsum("ij->j", size), np.einsum("ij,ij->j", R, R)
        R *= size
        return mass, energy, Y.T @ R

    mass, energy, pull = sum_over_blocks(samples, terms)
    shift = max(1 - 3 / len(B), 0)  # in few dimensions the full shift overshoots
    pull = pull - shift * 2 * mass * energy / len(samples) * B
    squares, axes = np.linalg.eigh(pull.T @ pull)  # half the cost of the SVD in `polar`
    return polar(pull @ (axes / np.sqrt(np.maximum(squares, 1e-12))) @ axes.T)


@dataclass(frozen=True)
class SkewPower(Step):
    """The power iteration for Σ R³, for a problem with an offset. It keeps only a lower cost.

    Codes of one sign, such as counts or yes and no, can have the Σ|R|³ of Gaussian ones once they
    are centred. Their skewness still shows. It is climbed among all the atoms, and among those
    whose codes are not sparse yet.
    """

    max_iter = 1
    preliminary = True

    def init(self, problem: SparseCodes, point: Array, /) -> Iterate[None]:
        return Iterate(point, problem.cost(point), math.nan, None)

    def update(self, problem: SparseCodes, current: Iterate[None], k: int, /) -> Iterate[None]:
        rows, B, points = problem.few.single, current.point[:-1], [current.point]
        R = rows[:, :-1] @ B.astype(np.float32)
        R /= np.maximum(rows[:, -1:], magnitude_quantile(rows[:, -1], 0.02))  # the lengths count
        R -= np.einsum("ij->j", R) / len(R)
        # The squared ratio of ℓ1 to ℓ2 is 0.64 times the share of Gaussian codes among zeros.
        dense = np.einsum("ij->j", np.abs(R)) ** 2 > len(R) * np.einsum("ij,ij->j", R, R) / 3
        for chosen in (slice(None), dense) if 1 < dense.sum() < len(B) else (slice(None),):
            if (turn := _most_skewed(R[:, chosen])) is not None:
                atoms = B.copy()
                atoms[:, chosen] = B[:, chosen] @ turn
                points.append(problem.point_of(atoms))
        passes = (len(points) - 1) * 2 * _PASSES
        return _arrive(problem, current, min(points, key=problem.cost), None, passes, True)


def _most_skewed(R: Array) -> Array | None:
    """The rotation that makes centred codes most skewed, or `None` if they have no skewness."""
    squares = np.einsum("ij,ij->i", R, R)
    excess = squares - squares.mean()
    if not norm(excess @ R) ** 2 > 3 * float(excess**2 @ squares):  # 3 times its value by chance
        return None
    turn = np.eye(R.shape[1])
    for _ in range(2 * _PASSES):
        turn = polar((R.T @ (R @ turn.astype(np.float32)) ** 2).astype(float))
    return turn


def _unmix(problem: SparseCodes, point: Array) -> Array:
    """Turn pairs of atoms by 45° where that lowers the cost; or else return `point` itself.

    Two atoms that are mixed in equal parts sit at a saddle, or at a local minimum. Their codes are
    large at the same samples, so each atom is tried only with the one that is most like it.
    """
    sizes = np.abs(point.T @ problem.probe.T)
    mass = sizes.sum(axis=1) + 1e-20
    overlap = sizes @ sizes.T / np.outer(mass, mass)
    np.fill_diagonal(overlap, -1)
    partner = overlap.argmax(axis=1)
    after = math.sqrt(2) * np.maximum(sizes, sizes[partner]).sum(axis=1)
    for i in np.flatnonzero(after < 0.99 * (mass + mass[partner])):
        turned, pair = point.copy(), [i, partner[i]]
        turned[:, pair] = point[:, pair] @ [[1, -1], [1, 1]] / math.sqrt(2)
        if problem.cost(turned := problem.manifold.nearest(turned)) < problem.cost(point):
            point = turned
    return point


class Narrowing(NamedTuple):
    """The samples in use, the widths, and the last move with its promised gain and its damping."""

    problem: SparseCodes
    widths: Array
    move: Array
    gain: float
    damping: float
    next_try: float


@dataclass(frozen=True)
class Continuation(Step):
    """Newton steps on the smoothed cost, whose widths shrink with the smallest codes.

    Once the widths are narrow, `fit_zeros` takes over. Under noise they stop shrinking, and the
    step is finished when its gradient is lost in the sampling error.

    Parameters
    ----------
    thorough
        Whether to use all the samples.
    """

    thorough: bool = False
    max_iter = 8

    def init(self, problem: SparseCodes, point: Array, /) -> Iterate[Narrowing]:
        used, widths = problem if self.thorough else problem.few, np.ones(point.shape[1])
        state = Narrowing(used, 1e3 * widths, np.zeros_like(point), 0.0, 1.0, 0.08)
        return Iterate(point, problem.cost(point), math.nan, state)

    def update(
        self, problem: SparseCodes, current: Iterate[Narrowing], k: int, /
    ) -> Iterate[Narrowing]:
        point, (used, widths, move, gain, damping, next_try) = current.point, current.state
        passes, finished = 0, False
        while passes < _PASSES and not finished:
            # A few wrong atoms leave most zeros in place. They show in the moves instead.
            unsettled = 0.3 * np.linalg.norm(move, axis=0)
            smoothed = Smoothed(used, np.maximum(2.5 * used.small_codes(point), unsettled), True)
            before, widths = widths, smoothed.widths
            if move.any() and widths.max() < next_try:
                # Exact zeros are exact in any part of the samples, so a small part will do.
                part = used if self.thorough else problem.thinned(16 * len(point) + 100)
                exact, n_passes = fit_zeros(part, point, 2 * np.maximum(widths, widths.mean()))
                passes, next_try = passes + n_passes, widths.max() / 10
                if exact is not None and (point := _unmix(used, exact)) is exact:
                    return _arrive(problem, current, exact, current.state, passes, True)
            local = smoothed.expand(point)
            overshot = np.vdot(local.gradient, move) < -0.5 * gain
            damping = damping / 2 if overshot else min(1.3 * damping, 1.0)
            move = damping * smoothed.newton_step(point, local.gradient)
            move /= max(2 * np.linalg.norm(move, axis=0).max(), 1)
            point = used.manifold.retraction(point, -move)
            gain = float(np.vdot(local.gradient, move))
            narrower = np.log(before / widths).mean() > 0.2
            passes, finished = passes + 1, not narrower and local.slope < 0.7
        state = Narrowing(used, widths, move, gain, damping, next_try)
        return _arrive(problem, current, point, state, passes, finished)


def _arrive(
    problem: Problem, last: Iterate[Any], point: Array, state: Any, passes: int, finished: bool
) -> Iterate[Any]:
    change = norm(point - last.point)
    return Iterate(point, problem.cost(point), change, state, {}, passes + 1, finished)


class Annealing(Relay):
    """Long subgradient steps, which leave shallow local minima, and then `Continuation`.

    Such minima come with few samples or barely sparse codes. With plenty of samples, and codes
    that are clearly sparse but for noise, there is nothing to do.
    """

    def __init__(self, problem: SparseCodes) -> None:
        N, D = problem.Y.shape
        shortage = 10 * D**1.5 / N
        self._has_plenty = shortage < 2
        n_steps = int(np.clip(min(max(24 * shortage**2, 120), 2e10 / (N * D**2)), 24, 1000))
        first = min(0.2, n_steps / 500)
        schedule = Geometric(first * math.sqrt(D), (2e-3 / first) ** (1 / n_steps))
        super().__init__((RSGM(schedule), Continuation(thorough=True)), turns=(n_steps,))

    def init(self, problem: Any, point: Array, /) -> Iterate[Any]:
        small = problem.few.small_codes(point)
        gaussian = 0.19 * np.sqrt(np.mean((problem.few.probe @ point) ** 2, axis=0))
        noisy = problem.zero_level < small.max() < 4 * small.min() and np.all(
            small < 0.7 * gaussian
        )
        if not (noisy and self._has_plenty):
            return super().init(problem, point)
        return self.in_stage(1, 0, replace(self.steps[1].init(problem, point), finished=True))


@dataclass(frozen=True)
class Newton(Step):
    """Newton steps on a smoothed cost, as long as they shrink the gradient quickly.

    They do where the codes are nearly independent. They need no line search, which could not tell
    the last gains from rounding.
    """

    max_iter = 1
    preliminary = True

    def init(self, problem: Smoothed, point: Array, /) -> Iterate[Any]:
        local = problem.expand(point)
        return Iterate(point, local.cost, math.nan, None, finished=local.slope <= FLAT)

    def update(self, problem: Smoothed, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        point, local = current.point, problem.expand(current.point)
        move, length = problem.newton_step(point, local.gradient), 1.0
        best, lowest, misses, passes = point, local.slope, 0, 0
        while lowest > 0.8 * FLAT and misses < 3:
            point, before = problem.manifold.retraction(point, -length * move), local
            local, last_move, passes = problem.expand(point), move, passes + 1
            move, bend = (
                problem.newton_step(point, local.gradient),
                before.gradient - local.gradient,
            )
            if not (across := np.vdot(last_move - move, bend)) > 0:
                break
            length = min(abs(length * np.vdot(last_move, bend) / across), 3)  # Barzilai and Borwein
            misses = 0 if local.slope < 0.7 * lowest else misses + 1
            if local.slope < lowest:
                best, lowest = point, local.slope
        return _arrive(problem, current, best, None, passes, True)


@dataclass(frozen=True)
class UntilFlat(LBFGS):
    """`LBFGS` that ends when the gradient is the share `flat` of its sampling error."""

    flat: float = FLAT
    max_iter = 3000

    def init(self, problem: Any, point: Array, /) -> Iterate[Any]:
        return self._checked(problem, super().init(problem, point))

    def update(self, problem: Any, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        return self._checked(problem, super().update(problem, current, k))

    def _checked(self, problem: Smoothed, at: Iterate[Any]) -> Iterate[Any]:
        return replace(at, finished=at.finished or problem.expand(at.point).slope <= self.flat)
