"""Semismooth Newton steps, which take over from L-BFGS once they are likely to be cheaper."""

import math
from collections.abc import Callable

from ..._utils.arrays import Array
from ...objectives import Problem
from ...objectives.derivatives import OUT_OF_DOMAIN
from ...objectives.lagrangian import Lagrangian
from .descent import Descent, Evaluate
from .diagonal import Diagonal, stiffness
from .hessian import inverse_hessian
from .jacobian import FiniteDifferences, Jacobian
from .line_search import Found
from .prices import Prices, dense_prices, evaluation_price, may_be_sparse, sparse_prices
from .sparsity import Colouring
from .variables import Variables
from .weiszfeld import weiszfeld_length

_STEPS_PER_FACTORIZATION = 3


class NewtonDescent(Descent):
    """`Descent` on an augmented Lagrangian, with its inverse Hessian as the first guess of H.

    The change is made when L-BFGS has spent a fifth of what Newton's method would, and at its rate
    so far would spend more than all of it. Prices are counted, not timed, so runs are repeatable.
    """

    def __init__(self, first: Lagrangian, variables: Variables) -> None:
        super().__init__(first, variables)
        self.narrowing = 1.0
        self.digits = 0.0  # gained so far
        self.is_unaided = False  # too large for Newton's method, and with no stiff diagonal
        self._spent, self._next_look = 0, 25  # in evaluations
        self._prices: Prices | None = None
        self._diagonal: Diagonal | None = None
        self._pattern: Colouring | None = None
        self._jacobian: Jacobian | None = None
        self._inverse: Callable[[Array], Array] | None = None
        self._damping, self._age, self._error, self._since_jacobian = 1.0, 0, 0.0, 0.0

    @property
    def is_newton(self) -> bool:
        return self._jacobian is not None

    def new_function(self, factor: float) -> None:
        """Take note that the multipliers have changed, and that the widths have this factor."""
        self.curvature.stretch(factor)
        self.narrowing *= factor
        self._inverse = None

    def look_for_stiffness(self, here: Lagrangian) -> None:
        """Precondition from now on, if the kinks of single entries dominate the curvature."""
        if not self._diagonal and self.curvature.count and (known := stiffness(here)) is not None:
            s, y = self.curvature.last_pair
            if known.max() > 2 * (curvature := y @ y / (s @ y)):
                self._diagonal = Diagonal(curvature)

    def step(self, problem: Problem, evaluate: Evaluate, here: Lagrangian) -> Found:
        n_evals = 0
        try:
            if self.is_newton or self._spent >= self._next_look:
                n_evals = self._prepare(problem, here)
        except OUT_OF_DOMAIN:
            self._jacobian, self._inverse, self._next_look = None, None, 2 * self._spent
            self.curvature.forget()
        found = self._newton_step(problem, evaluate, here) if self._inverse else None
        found = found or super().step(problem, evaluate, here)
        self._spent += found.n_evals
        return found._replace(n_evals=found.n_evals + n_evals) if n_evals else found

    def _first_length(self, problem: Problem, here: Lagrangian) -> float:
        length = weiszfeld_length(problem.manifold, here, self.variables)
        return length or super()._first_length(problem, here)

    def _guess(self, problem: Problem, here: Lagrangian) -> Callable[[Array], Array] | None:
        guess = super()._guess(problem, here)
        if guess or not self._diagonal or not self.curvature.count:
            return guess
        return self._diagonal.inverse(problem.manifold, here, *self.curvature.last_pair)

    def _newton_step(self, problem: Problem, evaluate: Evaluate, here: Lagrangian) -> Found:
        assert self._jacobian
        direction = self.curvature.times(-here.gradient, self._inverse, to_scale=True)
        found = self._search(problem, evaluate, here, direction, flatness=0.5)
        if self._age == 0:  # a step that had to be cut short was damped too little
            factor = (
                0.3
                if found.share > 0.7
                else 1.0
                if found.share > 0.3
                else 1 / max(found.share, 0.01)
            )
            self._damping = min(max(factor * self._damping, 1e-12), 1e6)
        self._age, self._since_jacobian = self._age + 1, self._since_jacobian + found.n_evals
        if self._age >= _STEPS_PER_FACTORIZATION or found.sample is None:
            self._inverse = None
        tiny = self.length <= 1e-9 * self.variables.unit(here.point)  # its effect is rounding
        self._error = (
            0.0
            if tiny or not found.sample
            else self._jacobian.error(here, found.sample, found.move)
        )
        return found

    def _prepare(self, problem: Problem, here: Lagrangian) -> int:
        """Bring the Jacobian and the factors up to date, as far as that pays."""
        n_evals = 0
        if not self.is_newton:
            self._next_look = self._spent + 10
            if not (self._prices and self._prices.final):
                self._prices, n_evals = self._find_prices(problem, here)
                too_large = self._prices.final and self._prices.total == math.inf
                self.is_unaided = too_large and stiffness(here) is None
        if self._inverse or not (self._prices and (self.is_newton or self._pays(self._prices))):
            return n_evals
        jacobian, prices = self._jacobian, self._prices
        if jacobian and jacobian.keys != list(here.arguments):
            jacobian = None
            if self._pattern:  # it was for other atoms
                self._prices = self._pattern = self._jacobian = None
                return n_evals
        if not jacobian or (self._error > 0.02 and self._since_jacobian > prices.jacobian / 2):
            jacobian = Jacobian(FiniteDifferences(problem, here, self.variables), self._pattern)
            n_evals, self._since_jacobian = n_evals + jacobian.differences.n_evals, 0.0
        self._jacobian = jacobian
        self._inverse = inverse_hessian(jacobian, here, self._damping, self.narrowing)
        self._age, self._since_jacobian = 0, self._since_jacobian + prices.factorization
        self.curvature.forget()
        return n_evals

    def _find_prices(self, problem: Problem, here: Lagrangian) -> tuple[Prices, int]:
        """The prices of the cheaper way, dense or sparse, and the evaluations that it took."""
        price = evaluation_price(here)
        dense = dense_prices(problem.manifold, here, price)
        if not may_be_sparse(problem.manifold, here, dense):
            return dense, 0
        if not self._pays(Prices(jacobian=60, factorization=15)):  # a guess, before the search
            return dense._replace(final=False), 0
        differences = FiniteDifferences(problem, here, self.variables)
        pattern = differences.pattern()
        sparse = pattern and sparse_prices(pattern, differences.dim, price)
        if sparse and sparse.total < dense.total:
            self._pattern = pattern
            return sparse, differences.n_evals
        return dense, differences.n_evals

    def _pays(self, prices: Prices) -> bool:
        to_go = self._spent * (12 - self.digits) / max(self.digits, 0.1)
        return math.isfinite(prices.total) and min(5 * self._spent, to_go) >= prices.total
