"""The stages that lead from a random dictionary to the answer."""

import math
from collections.abc import Iterator

import numpy as np
from pymanopt.manifolds import Oblique

from ..._utils.arrays import Array
from ...objectives.problem import Problem
from ...solver.result import Result, Status
from ...steps import RSGM, Geometric, SpaceDilation
from ..stages import Stages
from .coordinates import Coordinates
from .problem import ODL
from .smooth import QuasiNewton, SmoothedODL
from .warm_start import CubePower
from .zeros import ZERO, ZeroFit


class Search:
    """Tries the quick route, then a patient one, and last of all allows for noise."""

    def __init__(self, coordinates: Coordinates, stages: Stages) -> None:
        self.coordinates, self.stages = coordinates, stages
        self.problem = coordinates.problem
        self.rough = self.problem.in_single_precision()
        self.N, self.D = self.problem.Y.shape

    def run(self, start: Array, whitened: bool) -> Result:
        """The result of the stage that gave the answer. Its point turns samples into codes."""
        B = self.warm_start(start)
        for result in self.oblique_attempts(B) if whitened else self.orthogonal_attempts(B):
            if self.is_exact(result):
                return result
        return self.allow_for_noise(B if whitened else result.point)

    def warm_start(self, B: Array) -> Array:
        """A third of the usual samples is enough to get near."""
        few = ODL(self.problem.Y[:: max(self.N // max(round(3.3 * self.D**1.5), 1000), 1)])
        rough = few.in_single_precision()
        return self.stages.run("warm start", rough, CubePower(), B, tol=0.1).point

    def orthogonal_attempts(self, B: Array) -> Iterator[Result]:
        """Checked attempts at exactly sparse codes, from the cheapest to the most thorough."""
        B = self.descend("subgradient", self.rough, B, first=0.025, last=0.004, n_steps=2)
        yield from self.exact_attempts(B, error=0.03, careful=False)
        first = min(0.2, self.patience / 500)
        B = self.descend("slow subgradient", self.rough, B, first, 1e-3, self.patience)
        B = self.descend("fine subgradient", self.rough, B, 1e-3, 1e-5, self.patience // 3)
        for result in self.exact_attempts(B, error=1e-3):
            yield result
        if self.has_exact_zeros(B := result.point, within=1e-8):
            yield self.stages.run(
                "space dilation", self.problem, SpaceDilation(), B, max_iter=1000, verify=True
            )

    def exact_attempts(self, B: Array, error: float, careful: bool = True) -> Iterator[Result]:
        """Fit the zeros. If they are there but the check fails, a few atoms are still mixed."""
        yield (result := self.fit_zeros(B, error, careful))
        while self.has_exact_zeros(result.point):
            before = result.cost
            yield (result := self.fit_zeros(self.unmix(result.point), error=1e-3))
            if result.cost > before * (1 - 1e-6):
                return

    def unmix(self, B: Array) -> Array:
        """Learn the few atoms with the fewest zeros afresh, within their own span."""
        codes = self.problem.Y @ B
        mixed = np.argsort(np.count_nonzero(np.abs(codes) < ZERO, axis=0))[:6]
        turn = self.descend("unmixing", ODL(codes[:, mixed]), np.eye(len(mixed)), 0.3, 1e-4, 200)
        B = B.copy()
        B[:, mixed] = B[:, mixed] @ turn
        return B

    def oblique_attempts(self, B: Array) -> Iterator[Result]:
        """Whitening leaves the atoms only nearly orthogonal, so let each go its own way."""
        if self.D == 1:
            return
        free = UnconstrainedAtoms(self.problem)
        B = self.descend("oblique subgradient", free, B, 0.05, 1e-7, max(self.patience // 2, 80))
        if self.has_exact_zeros(B, within=1e-4) and np.linalg.cond(B) < 100:
            step = RSGM(Geometric(1e-5 * math.sqrt(self.D), 0.9))
            yield self.stages.run("oblique finish", free, step, B, verify=True)

    def allow_for_noise(self, B: Array) -> Result:
        """Smooth the cost at the size of the small codes, and again as long as that size falls."""
        # Under noise the long samples are the more reliable, so they get their lengths back.
        Y = self.problem.Y * self.coordinates.lengths[:, None]
        problem = SmoothedODL(Y, _width_of_small_codes(Y @ B))
        for _ in range(20):
            B = self.stages.run("smoothed", problem, QuasiNewton(precision=0.01), B).point
            if (width := _width_of_small_codes(Y @ B)) > 0.7 * problem.width:
                break
            for result in self.exact_attempts(B, error=width * math.sqrt(self.D)):
                if self.is_exact(result):
                    return result
            problem = SmoothedODL(Y, width)
        problem = SmoothedODL(Y, width)
        return self.stages.run("smoothed", problem, QuasiNewton(), B, tol=0.0, verify=True)

    def descend(
        self, name: str, problem: Problem, B: Array, first: float, last: float, n_steps: int
    ) -> Array:
        """RSGM whose steps shrink geometrically from `first` to `last` for each atom."""
        step = RSGM(Geometric(first * math.sqrt(len(B)), (last / first) ** (1 / n_steps)))
        return self.stages.run(name, problem, step, B, max_iter=n_steps).last.point

    def fit_zeros(self, B: Array, error: float, careful: bool = True) -> Result:
        """`error` is about how far each atom may be from its place."""
        step = ZeroFit(self.rough, 3 * error / math.sqrt(self.D), careful)
        return self.stages.run("zero fit", self.problem, step, B, tol=0.0, verify=True)

    @property
    def patience(self) -> int:
        """The length of a slow descent. Few samples need it most, and make it cheap."""
        needed = 24 * (10 * self.D**1.5 / self.N) ** 2
        if self.stages.results["warm start"].status is Status.MAX_ITER:  # barely sparse codes
            needed = max(needed, 120)
        return int(np.clip(min(needed, 2e10 / (self.N * self.D**2)), 24, 1000))

    def is_exact(self, result: Result) -> bool:
        """Whether a stage ended at a stationary point with exactly sparse codes."""
        return result.converged and self.has_exact_zeros(result.point)

    def has_exact_zeros(self, B: Array, within: float = ZERO) -> bool:
        """Whether more codes vanish than the D − 1 for each atom that any data would allow."""
        Y = self.problem.Y[:: max(self.N // (20 * self.D), 1)]
        n_zeros = np.count_nonzero(np.abs(Y @ B) < within)
        return bool(n_zeros > 0.1 * Y.size + min(self.D**2, 0.4 * Y.size))


def _width_of_small_codes(codes: Array) -> float:
    """About 1.4 standard deviations of the noise, if the smallest third of the codes is noise."""
    sizes = np.abs(codes.ravel()[:: codes.size // 50_000 + 1])
    return max(2.5 * float(np.quantile(sizes, 0.3)), 10 * ZERO * np.abs(codes).mean())


class UnconstrainedAtoms(Problem):
    """The cost of ODL over matrices whose columns have unit length but need not be orthogonal."""

    trusted = True

    def __init__(self, orthogonal: ODL) -> None:
        super().__init__(Oblique(*orthogonal.manifold.shape))
        self._orthogonal = orthogonal

    def cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        return self._orthogonal.cost_and_gradient(point)
