"""The minimum-norm solution of linear equations."""

from typing import Any, Self

import numpy as np

from optmodels import validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, Index, excess, or_one, squared_norms
from optmodels.design.matrix import Design
from optmodels.design.products import scale_rows
from optmodels.design.regression import Regression
from optmodels.errors import InfeasibleError, InputError
from optmodels.fits.base import Fit
from optmodels.models.base import Model
from optmodels.solution import Certificate, Solution

# Equations are inconsistent if the best residual is this share of y, beyond rounding.
INCONSISTENT = 1e-10


class MinimumNorm(Model):
    """Minimise ‖b‖² subject to Ab = y.

    `fit.multipliers["equality"]` is the ν with 2b + Aᵀν = 0. Inconsistent equations raise
    `InfeasibleError`, whose witness ν has Aᵀν = 0 and y·ν > 0.

    >>> import optmodels as om
    >>> om.solve(om.MinimumNorm([[1, 1]], [2])).coef
    array([1., 1.])
    """

    intercept = False
    may_lack_optimum = True

    def __init__(self, A: Any, y: Any) -> None:
        self._take_rows(A, y, None, validation.matrix, constant=False, name="A")
        self.y = validation.vector("y", y, self.X.shape[0])
        self._options = {}
        # Each equation has its own units. Weights put them on one scale, and change no solution.
        sizes = squared_norms(self.X)
        weights = 1 / np.where(sizes > 0, sizes, or_one(self.y**2 / _reach(sizes, self.y)))
        self.design = Design(self.X, weights, centred=False, name="A")
        self.regression = Regression(self.design, self.y)

    def afresh(self) -> Self:
        return self._with(regression=self.regression.afresh())

    def refute(self, b: Array) -> None:
        """Raise InfeasibleError if b is a least-squares solution that leaves a residual."""
        residual, misfit = self._misfit(b)
        witness = self.design.weights * residual
        slopes = np.abs(self.design.tdot(witness)) / or_one(self.design.norms)
        size = self.regression.y_norms[0]
        if misfit > INCONSISTENT and slopes.max() <= 1e-3 * misfit * size:
            if (factor := self.regression.factor()) is not None:  # take out b's own rounding
                step = factor.coefficients(factor.whiten(self.design.tdot(witness)))
                witness -= self.design.weights * self.design.dot(step)
            sizes = np.abs(witness) / np.sqrt(self.design.weights)
            witness[sizes <= ROUNDING * sizes.max()] = 0.0
            raise InfeasibleError(
                f"the equations Ab = y are inconsistent: the nearest b misses y by {misfit:.1e} of "
                "its size (see .witness). Use LeastSquares.",
                witness / np.linalg.norm(witness),
            )

    def judge(self, solution: Solution, tol: float) -> Fit:
        b, design = solution.coef, self.design
        (residual, misfit), size = self._misfit(b), b @ b
        if (factor := self.regression.factor()) is not None:
            spanned = b if factor.basis is None else factor.basis @ (b @ factor.basis)
            z = factor.whiten(b)
            nu = design.weights * design.dot(factor.coefficients(z))
            # ν·r, as a product of two short vectors so that the noise in r can be left out.
            pull = np.linalg.norm(z) * misfit * self.regression.y_norms[0]
        else:
            from scipy.sparse.linalg import lsmr

            root = np.sqrt(design.weights)
            nu = root * lsmr(scale_rows(self.X, root).T, b, atol=EPS, btol=EPS, maxiter=20000)[0]
            spanned, pull = design.tdot(nu), abs(nu @ residual)
        idle = float((b - spanned) @ (b - spanned))
        gap = (idle + 2 * pull) / (size + TINY**0.5)
        residuals = {"Ab = y": misfit, "stationarity": (idle / (size + TINY**0.5)) ** 0.5}
        return Fit(
            coef=b,
            intercept=0.0,
            objective=float(size),
            certificate=Certificate(float(gap), float(size - idle - 2 * pull), residuals, tol),
            solver=solution.solver,
            columns=self.columns,
            multipliers={"equality": -2 * nu},
        )

    def fitted(self, fit: Fit) -> Array:
        """Every route fits y itself, so they are compared by their unique coefficients."""
        return fit.coef

    def distance(self, fitted: Array, reference: Array) -> float:
        return float(np.linalg.norm(fitted - reference) / or_one(np.linalg.norm(reference)))

    def _misfit(self, b: Array) -> tuple[Array, float]:
        residual, data = self.y - self.design.dot(b), self.regression
        norm = np.sqrt(residual**2 @ self.design.weights)
        return residual, float(excess(norm, data.noise(b[None])[0]) / (data.y_norms[0] + TINY**0.5))

    def _rows(self, rows: Index) -> dict[str, Any]:
        raise InputError("MinimumNorm's rows are constraints, not samples: use LeastSquares.")


def _reach(sizes: Array, y: Array) -> float:
    """The squared size of b that the equations call for."""
    return float((y**2 / or_one(sizes) * (sizes > 0)).max()) or 1.0
