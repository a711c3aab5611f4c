"""A user's own convex loss, written in CVXPY."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.errors import InputError


class ConvexLoss:
    """loss(f, y) under row weights.

    Attributes
    ----------
    unit, size
        The size of f and of the loss, as far as y and the loss at f = 0 show them.
    """

    def __init__(self, function: Callable[[Any, Array], Any], y: Array, weights: Array) -> None:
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
        self.quadratic = bool(total.is_qpwa())
        self.unit = float(np.sqrt(y**2 @ weights / weights.sum())) or 1.0
        size = abs(self.value(np.zeros(len(y))))
        self.size = size if 0 < size < np.inf else float(weights.sum())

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

    def subgradient(self, f: Array, guess: Array, balanced: bool) -> tuple[Array, Array]:
        """A point near f, and the subgradient there that is nearest the guess: a proximal step.

        With `balanced`, a common shift of the point is free, so that the subgradient sums to zero.
        """
        import cvxpy as cp

        from optmodels import backends

        n = len(f)
        stiffness = self.size / (n * self.unit**2)
        move, shift = cp.Variable(n), cp.Variable() if balanced else cp.Constant(0.0)
        near = f + self.unit * (move + shift)
        goal = (self(near) - self.unit * guess @ move) * n / self.size + cp.sum_squares(move) / 2
        if not backends.run(cp.Problem(cp.Minimize(goal)), "clarabel", backends.clarabel(1e-12)):
            return f, np.full(n, np.nan)
        return near.value, guess - stiffness * self.unit * move.value
