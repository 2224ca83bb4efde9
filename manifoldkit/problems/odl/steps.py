"""From a random dictionary to the exact one, in about thirty passes over some of the samples.

An iteration of these steps is several passes, since its true cost takes one over all the samples.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import ssyevd

from ..._utils.arrays import Array
from ..._utils.linalg import norm, polar
from ...manifolds import Stiefel
from ...objectives import Problem
from ...steps import LBFGS, RSGM, Geometric, Iterate, Relay, Step
from ..exact_finish import fit_zeros
from ..robust import magnitude_quantile
from ..samples import unit_rows
from .codes import SparseCodes, density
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

    def init(self, problem: SparseCodes, point: Array, /) -> Iterate[None]:
        return Iterate(point, problem.cost(point), math.nan, None)

    def update(self, problem: SparseCodes, current: Iterate[None], k: int, /) -> Iterate[None]:
        few, D = problem.few, current.point.shape[1]
        X = unit_rows(few.single)[:, :D]
        share = max(1 - 3 / D, 0)  # in few dimensions all of S overshoots
        B, passes, settled = _climb(lambda B: _pull(X, X @ B, B, share), current.point[:D], 0.2)
        return _arrive(problem, current, _unmix(few, few.point_of(B)), None, passes, settled)


@dataclass(frozen=True)
class MomentPower(Step):
    """The same for the atoms that are not sparse yet, if their codes are skewed.

    Once centred, codes of one sign, such as yes and no, can have the Σ|R|³ of Gaussian ones.
    So this climbs the squares of that excess and of the skewness ΣR³, like the Jarque–Bera test.
    """

    max_iter = 1
    preliminary = True

    def init(self, problem: SparseCodes, point: Array, /) -> Iterate[Any]:
        few = _centred_codes(problem.few.single, point)
        dense = density(few) > 0.52
        is_idle = dense.sum() < 2 or not _is_skewed(few[:, dense])
        return Iterate(point, problem.cost(point), math.nan, dense, finished=is_idle)

    def update(self, problem: SparseCodes, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        def pull(B: Array) -> Array:
            even, odd = _pull(X, R := X @ B, B, 1.0), X.T @ R**2
            # By chance, the skewness varies six times as much.
            return 6 * even * (B * even).sum(axis=0) + odd * (B * odd).sum(axis=0)

        dense, atoms = current.state, current.point[:-1].copy()
        X = _centred_codes(problem.thinned(100 * len(atoms) + 500).single, current.point)[:, dense]
        energies, axes = np.linalg.eigh(X.T @ X / len(X))  # unequal variances would bias the climb
        whitening = axes / np.sqrt(np.maximum(energies, 1e-4 * energies[-1] + 1e-30)) @ axes.T
        X = X @ whitening
        # Where Σ|R|³ is greatest this measure can have a saddle, so start a little way off.
        nudge = Stiefel(n := X.shape[1], n).random_point(0)
        turn, passes, _ = _climb(pull, polar(np.eye(n) + 0.4 * nudge), 0.02)
        atoms[:, dense] = atoms[:, dense] @ polar(unit_rows(turn.T @ whitening).T)
        point = min(current.point, problem.point_of(atoms), key=problem.cost)
        return _arrive(problem, current, point, None, passes, True)


def _centred_codes(rows: Array, point: Array) -> Array:
    codes = rows[:, :-1] @ point[:-1].astype(np.float32)
    codes /= np.maximum(rows[:, -1:], magnitude_quantile(rows[:, -1], 0.02))  # lengths count
    return codes - codes.mean(axis=0)


def _is_skewed(codes: Array) -> bool:
    """Whether the third moments Σ rᵢ·rⱼ² are larger than chance makes them."""
    squares = codes * codes
    excess = squares - squares.mean(axis=0)
    by_chance = squares.sum(axis=1) @ np.einsum("ij,ij->i", excess, excess)
    return bool(norm(codes.T @ excess) ** 2 > (1 + 4 / codes.shape[1]) * by_chance)


def _pull(X: Array, R: Array, B: Array, share: float) -> Array:
    """The gradient of Σ|R|³/3, less a share of what it would be for Gaussian codes."""
    sizes = np.abs(R)
    gaussian = 2 * np.einsum("ij->j", sizes) * np.einsum("ij,ij->j", R, R) / len(X)
    return X.T @ np.multiply(R, sizes, out=sizes) - share * gaussian * B


def _climb(pull: Callable[[Array], Array], B: Array, rest: float) -> tuple[Array, int, bool]:
    """Repeat B ← polar(pull(B)). Returns B, the number of passes, and whether it came to rest."""
    B, passes, move = B.astype(np.float32), 0, math.inf
    while move >= rest and passes < 2 * _PASSES:
        M = pull(B)
        squares, axes, _ = ssyevd((M := M / np.float32(norm(M) or 1)).T @ M)  # quicker than an SVD
        is_regular = squares[0] > 1e-7 * squares[-1]
        after = M @ (axes / np.sqrt(squares)) @ axes.T if is_regular else polar(M)
        B, passes, move = after, passes + 1, np.linalg.norm(after - B, axis=0).max()
    return polar(B.astype(float)), passes, bool(move < rest)


def _unmix(problem: SparseCodes, point: Array) -> Array:
    """Turn pairs of atoms by 45° where that lowers the cost; or else return `point` itself.

    Two atoms that are mixed in equal parts sit at a saddle, or at a local minimum. Their codes are
    large at the same samples, so each atom is tried only with the one that is most like it.
    """
    sizes = np.abs(point.T.astype(np.float32) @ problem.few.single.T)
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
            if move.any() and widths.max() < min(next_try, 0.7 * before.max()):
                # Exact zeros are exact in any part of the samples, so a small part will do.
                part = used if self.thorough else used.thinned(16 * len(point) + 100)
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
            if finished and (turned := _unmix(used, point)) is not point:
                point, move, finished = turned, 0 * move, False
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
        self._has_plenty = shortage < 2 and N > 100
        n_steps = int(np.clip(min(max(24 * shortage**2, 120), 2e10 / (N * D**2)), 24, 1000))
        first = min(0.2, n_steps / 500)
        schedule = Geometric(first * math.sqrt(D), (2e-3 / first) ** (1 / n_steps))
        super().__init__((RSGM(schedule), Continuation(thorough=True)), turns=(n_steps,))
        self.max_iter *= 2  # for a restart

    def init(self, problem: Any, point: Array, /) -> Iterate[Any]:
        small = problem.few.small_codes(point)
        gaussian = 0.19 * np.sqrt(np.mean((problem.few.probe @ point) ** 2, axis=0))
        noisy = problem.zero_level < small.max() < 4 * small.min()
        noisy &= np.median(small / gaussian) < 0.7
        if not (noisy and self._has_plenty):
            return super().init(problem, point)
        return self.in_stage(1, 0, replace(self.steps[1].init(problem, point), finished=True))

    def restart(self, problem: Any, current: Iterate[Any]) -> Iterate[Any] | None:
        """Exact zeros at a point that is not stationary: a few atoms are still mixed."""
        return super().init(problem, current.point) if problem.has_zeros(current.point) else None


@dataclass(frozen=True)
class UntilFlat(LBFGS):
    """`LBFGS` that ends when the gradient is far below its sampling error."""

    max_iter = 3000

    def init(self, problem: Any, point: Array, /) -> Iterate[Any]:
        return self._checked(problem, super().init(problem, point))

    def update(self, problem: Any, current: Iterate[Any], k: int, /) -> Iterate[Any]:
        return self._checked(problem, super().update(problem, current, k))

    def _checked(self, problem: Smoothed, at: Iterate[Any]) -> Iterate[Any]:
        return replace(at, finished=at.finished or problem.expand(at.point).slope <= FLAT)
