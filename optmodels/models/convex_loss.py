"""A user's own convex loss, written in CVXPY."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optmodels.arrays import EPS, Array, dense
from optmodels.errors import InputError

# y has an offset if a constant leaves under this share of the loss at f = 0.
OFFSET = 0.1
# The share of its size by which f is moved for a difference of gradients.
NUDGE = 1e-6


class ConvexLoss:
    """loss(f, y) under row weights.

    Attributes
    ----------
    centre
        The mean of y, if an intercept there takes nearly all the loss away; else zero.
    unit, size
        The size of f − centre and of the loss, as far as y and the loss at f = centre show them.
    """

    def __init__(
        self,
        function: Callable[[Any, Array], Any],
        y: Array,
        weights: Array,
        intercept: bool = False,
    ) -> None:
        import cvxpy as cp

        if not callable(function):
            raise InputError(f"loss must be a function of (f, y), not {function!r}.")
        self.function, self.y, self.weights = function, y, weights
        f = cp.Variable(len(y))
        total = self(f)
        if not total.is_convex():
            raise InputError("loss must be convex in f by CVXPY's rules (DCP), and is not.")
        if any(variable is not f for variable in total.variables()):
            raise InputError("loss must depend on no CVXPY variable but f.")
        self.quadratic, self.piecewise_linear = bool(total.is_qpwa()), bool(total.is_pwl())
        self.centre, size = 0.0, abs(self.value(np.zeros(len(y))))
        if intercept and np.ptp(y[weights > 0]):
            mean = float(np.average(y, weights=weights))
            if 0 < (left := self.value(np.full(len(y), mean))) < OFFSET * size < np.inf:
                self.centre, size = mean, left
        self.unit = float(np.sqrt(np.average((y - self.centre) ** 2, weights=weights))) or 1.0
        self.size = size if 0 < size < np.inf else float(weights.sum())

    def scaled(self, f: Any) -> Any:
        """The same expression, with the variables that CVXPY adds for norms and maxima near one."""
        import cvxpy as cp

        homogeneous = (cp.abs, cp.maximum, cp.max, cp.norm1, cp.norm_inf, cp.Pnorm)
        probe = cp.Variable(f.shape, value=self.centre + self.unit * np.cos(np.arange(f.size)))

        def rebuilt(term: Any) -> Any:
            if term is probe or term.is_constant():
                return f if term is probe else term
            arguments = [rebuilt(argument) for argument in term.args]
            if not isinstance(term, homogeneous):
                return term.copy(arguments)
            with np.errstate(all="ignore"):
                size = max(np.abs(argument.value).max() for argument in term.args)
            size = size if 0 < size < np.inf else 1.0
            return size * term.copy([argument / size for argument in arguments])

        return rebuilt(self(probe))

    def __call__(self, f: Any) -> Any:
        import cvxpy as cp

        loss, weights = self.function(f, self.y), self.weights
        if not isinstance(loss, cp.Expression) or loss.shape not in ((), (1,), self.y.shape):
            raise InputError("loss must return a CVXPY expression: a scalar, or one entry per row.")
        if loss.shape == self.y.shape:
            return weights @ loss
        if (weights == 1).all():
            return cp.sum(loss)
        if (weights % 1).any():
            raise InputError(
                "Fractional sample_weight needs a loss that returns one entry per row."
            )
        rows = np.repeat(np.arange(len(weights)), weights.astype(int))
        return cp.sum(self.function(f[rows], self.y[rows]))

    def value(self, f: Array) -> float:
        import cvxpy as cp

        with np.errstate(all="ignore"):
            value = float(self(cp.Constant(f)).value)
        return value if value == value else np.inf

    def gradient(self, f: Array) -> Array | None:
        """A subgradient at f itself, if CVXPY can give a finite one."""
        import cvxpy as cp

        at = cp.Variable(len(f), value=f)
        try:
            with np.errstate(all="ignore"):
                found = self(at).grad.get(at)
        except NotImplementedError:  # as some atoms' gradients are
            return None
        theta = None if found is None else np.ravel(dense(found))
        return theta if theta is not None and np.isfinite(theta).all() else None

    def derivatives(self, f: Array) -> tuple[Array, Array] | None:
        """The gradient, and by a difference the Hessian's diagonal if the loss is a sum by rows."""
        apart = NUDGE * self.unit + np.abs(f) * EPS / NUDGE**0.5
        theta, beside = self.gradient(f), self.gradient(f + apart)
        if theta is None or beside is None:
            return None
        return theta, np.maximum(beside - theta, 0.0) / apart

    def subgradient(
        self, f: Array, guess: Array, balanced: bool, stiffness: float
    ) -> tuple[Array, Array]:
        """A point near f, and the subgradient there that is nearest the guess: a proximal step.

        With `balanced`, a common shift of the point is free, so that the subgradient sums to zero.
        Less `stiffness` lets the point go further, and keeps the subgradient nearer.
        """
        import cvxpy as cp

        from optmodels import backends

        n = len(f)
        move, shift = cp.Variable(n), cp.Variable() if balanced else cp.Constant(0.0)
        near = f + self.unit * (move + shift)
        goal = (self.scaled(near) - self.unit * guess @ move) * n / self.size
        goal += stiffness * cp.sum_squares(move) / 2
        problem, settings = cp.Problem(cp.Minimize(goal)), backends.clarabel(1e-12)
        # The problem is scaled already, and Clarabel's own scaling can stall it on exponentials.
        for equilibrate in (True, False):
            if backends.run(problem, "clarabel", settings | {"equilibrate_enable": equilibrate}):
                return near.value, guess - stiffness * self.size / (n * self.unit) * move.value
        return f, np.full(n, np.nan)
