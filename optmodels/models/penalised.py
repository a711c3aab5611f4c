"""Ridge and the LASSO: squared loss with a norm of b as a penalty or under a budget."""

from dataclasses import replace
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import ROUNDING, TINY, Array, denoised, or_one
from optmodels.errors import InputError
from optmodels.families import Gaussian
from optmodels.fits.base import PenalisedFit
from optmodels.models.elastic_net import squared_loss_conditions
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.models.penalty import Penalty
from optmodels.models.squared_loss import Residual, SquaredLoss, residual, ridge_conditions
from optmodels.solution import Audit, Solution

# A point that leaves this share of its budget unused is judged as if it had no budget.
SLACK = 1e-5


class Penalised(SquaredLoss):
    """RSS + lam·size(b), or RSS subject to size(b) ≤ budget."""

    tunable = ("lam", "budget")
    several_responses = False
    lam: float | None
    budget: float | None

    def __init__(
        self,
        X: Any,
        y: Any,
        lam: float | None = None,
        *,
        budget: float | None = None,
        sample_weight: Any = None,
        intercept: bool = False,
    ) -> None:
        numbers = self._tuned(lam=lam, budget=budget)
        self.lam, self.budget = numbers.values()
        shape = y.shape if hasattr(y, "shape") else validation.as_array("y", y).shape
        several = self.several_responses and shape[1:] != (1,)
        self._take_data(X, y, sample_weight, intercept, several=several)
        self._options = numbers | {"intercept": intercept}

    def size(self, B: Array) -> Array:
        """The penalised norm of each row of B."""
        raise NotImplementedError

    def _multipliers(self, B: Array, at: Residual) -> Array:
        """The penalty under which each row of B would be stationary along its own direction."""
        raise NotImplementedError

    def _conditions(self, B: Array, at: Residual, lams: Array, tol: float) -> tuple[Array, Array]:
        """The penalised problem's duality gap and stationarity residual, for each row of B."""
        raise NotImplementedError

    def _tuned(self, **numbers: Any) -> dict[str, Any]:
        given = {name: value for name, value in numbers.items() if value is not None}
        if len(given) == 2:
            raise InputError("Give lam or budget, not both: each determines the other.")
        if not numbers:
            return {}
        return dict.fromkeys(self.tunable) | {k: validation.scalar(k, v) for k, v in given.items()}

    def audit(
        self, B: Array, intercepts: Any, lams: Array | None, budgets: Array | None, tol: float
    ) -> tuple[Audit, Array, Array]:
        """Certify the rows of B at once; also returns their intercepts and penalties.

        Under budgets, `lams` are the claimed multipliers, or None to infer them.
        """
        at, sizes = residual(self.regression, B, intercepts), self.size(B)
        if lams is None:
            assert budgets is not None
            lams = self._multipliers(B, at) * (sizes >= (1 - SLACK) * budgets)
        finite = np.isfinite(lams)  # only a ridge budget of zero has no finite multiplier
        gaps, stationarity = self._conditions(B, at, np.where(finite, lams, 0.0), tol)
        conditions = {"stationarity": stationarity * finite}
        if budgets is None:
            return at.audit(lams * sizes, gaps, conditions), at.intercepts, lams
        unused = budgets - sizes
        unused = denoised(unused, ROUNDING * budgets)
        gaps = np.where(finite, gaps, 0.0) + np.where(finite, lams, 0.0) * unused
        audit = at.audit(0.0, np.maximum(gaps, 0.0), conditions)
        audit.residuals["budget"] = np.maximum(-unused, 0.0) / (np.maximum(budgets, sizes) + TINY)
        return audit, at.intercepts, lams

    def judge(self, solution: Solution, tol: float) -> PenalisedFit:
        B = np.reshape(solution.coef, (1, -1))
        lam = solution.multipliers.get("budget") if self.lam is None else self.lam
        budgets = None if self.budget is None else np.array([self.budget])
        audit, intercepts, lams = self.audit(
            B,
            None if solution.intercept is None else np.array([solution.intercept]),
            None if lam is None else np.array([lam]),
            budgets,
            tol,
        )
        return self.fit_at(audit, B, intercepts, lams, budgets, solution.solver, tol, 0)

    def fit_at(
        self,
        audit: Audit,
        B: Array,
        intercepts: Array,
        lams: Array,
        budgets: Array | None,
        solver: str,
        tol: float,
        i: int,
    ) -> PenalisedFit:
        """The fit for one row of an audit."""
        return PenalisedFit(
            coef=B[i].copy(),
            intercept=float(intercepts[i]),
            objective=float(audit.objective[i]),
            certificate=audit.certificate(i, tol),
            solver=solver,
            columns=self.columns,
            multipliers={} if budgets is None else {"budget": float(lams[i])},
            lam=float(lams[i]),
            budget=float(self.size(B[i]) if budgets is None else budgets[i]),
        )


class Ridge(Penalised):
    """Minimise RSS + lam‖b‖², or RSS subject to ‖b‖² ≤ budget.

    Parameters
    ----------
    X : (n, p) dense or sparse
    y : (n,) or (n, k)
        With k > 1 columns, `coef` is (p, k) and the objective is the sum over them.
    lam, budget
        One of the two. The fit reports both. A budget takes one column of y.
    sample_weight : (n,), optional
        How many times each row counts.
    intercept
        Whether to fit an intercept, which is never penalised.
    """

    several_responses = True

    def require_stated(self) -> None:
        super().require_stated()
        if self.budget is not None and self.y.ndim == 2:
            raise InputError(
                f"A budget needs y as a vector, not shape {self.y.shape}; or give lam."
            )

    def judge(self, solution: Solution, tol: float) -> PenalisedFit:
        if self.y.ndim == 1:
            return super().judge(solution, tol)
        B, lams = solution.coef.T, np.full(self.y.shape[1], self.lam)
        audit, intercepts, _ = self.audit(B, solution.intercept, lams, None, tol)
        fit = self.fit_at(audit.together(), B, intercepts, lams, None, solution.solver, tol, 0)
        return replace(fit, coef=solution.coef, intercept=intercepts, budget=float(np.sum(B**2)))

    def default_grid(self) -> dict[str, Array]:
        return {"lam": self.ridge_grid()}

    @property
    def quadratic(self) -> bool:
        return self.budget is None

    def size(self, B: Array) -> Array:
        return np.vecdot(B, B)

    def _multipliers(self, B: Array, at: Residual) -> Array:
        sizes = self.size(B)
        along = np.maximum(np.vecdot(at.gradients, B), 0.0) / or_one(sizes)
        return np.where((sizes == 0) & at.gradients.any(axis=1), np.inf, along)

    def _conditions(self, B: Array, at: Residual, lams: Array, tol: float) -> tuple[Array, Array]:
        return ridge_conditions(self.regression, B, at, lams)


class Lasso(Penalised):
    """Minimise RSS + lam‖b‖₁, or RSS subject to ‖b‖₁ ≤ budget.

    The parameters are those of `Ridge`, with one column of y.
    glmnet's λ and scikit-learn's alpha are lam / 2n.

    Examples
    --------
    >>> import optmodels as om
    >>> fit = om.solve(om.Lasso([[1, 0], [0, 1]], [3, 1], budget=1.5))
    >>> fit.coef, fit.lam
    (array([1.5, 0. ]), 3.0)
    """

    piecewise_linear = ("lam", "budget")

    def default_grid(self) -> dict[str, Array]:
        design = self.design
        top = 2 * np.abs(design.tdot(design.weights * self.regression.Y[0])).max() or 1.0
        return {"lam": np.geomspace(top, top * (1e-4 if self.shape[0] >= design.p else 1e-2), 100)}

    @property
    def penalty(self) -> Penalty:
        """‖b‖₁ as it stands beside ½·RSS."""
        return Penalty(self.design.p, l1=0.5)

    @property
    def problem(self) -> PenalisedLoss:
        data, design = self.regression, self.design
        family = Gaussian(data.Y[0], design.weights)
        return PenalisedLoss(
            design, family, self.penalty, np.zeros((1, design.n)), self.intercept, data
        )

    def size(self, B: Array) -> Array:
        return np.abs(B).sum(axis=-1)

    def _multipliers(self, B: Array, at: Residual) -> Array:
        sizes = self.size(B)
        along = np.maximum(np.vecdot(at.gradients, B), 0.0) / or_one(sizes)
        return 2 * np.where(sizes > 0, along, np.abs(at.gradients).max(axis=1))

    def _conditions(self, B: Array, at: Residual, lams: Array, tol: float) -> tuple[Array, Array]:
        return squared_loss_conditions(self.regression, self.penalty, B, at, lams, tol)[1:]
