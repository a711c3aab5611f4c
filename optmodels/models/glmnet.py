"""glmnet's penalised generalised linear models."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from optmodels import validation
from optmodels.arrays import EPS, ROUNDING, TINY, Array, Index, denoised, or_one
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.errors import InputError
from optmodels.families import FAMILIES, Gaussian, MultiGaussian
from optmodels.fits.base import Fit
from optmodels.fits.glm import GLMFit
from optmodels.models import separation
from optmodels.models.base import Model
from optmodels.models.elastic_net import squared_loss_conditions
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.models.penalty import Penalty
from optmodels.models.squared_loss import residual
from optmodels.solution import Audit, Solution


@dataclass(frozen=True)
class GLMPoints:
    """Certified points, in the user's units and shapes."""

    coefs: Array
    intercepts: Array
    lams: Array
    explained: Array
    audit: Audit


class GLMNet(Model):
    """Minimise loss / Σs + lam·Σ vⱼ[l1_ratio·|σⱼbⱼ| + (1 − l1_ratio)/(2c)·(σⱼbⱼ)²], as glmnet does.

    σⱼ is column j's weighted standard deviation, and c that of y for the gaussian family; both are
    otherwise 1. The penalty factors v are scaled to sum to p.

    Parameters
    ----------
    X : (n, p) dense or sparse
    y
        Numbers for "gaussian", counts for "poisson", one column per response for "mgaussian", and
        the columns (time, status) for "cox". For "binomial" and "multinomial": labels, or one
        column of counts or shares per class; "binomial" also takes the positive class's share.
    lam
        The penalty; leave it out for a path.
    l1_ratio
        glmnet's alpha: 1 is the LASSO, 0 is ridge.
    standardize
        Whether σ is used. Coefficients are in the original units either way.
    offset : (n,) or (n, K), optional
        A known part of η.
    penalty_factor : (p,), optional
        Zero leaves a column unpenalised, and infinity excludes it.
    lower, upper
        Limits on the coefficients, a number or one per column, with lower ≤ 0 ≤ upper.
    exclude
        Positions or names of columns to leave out.
    grouped
        For "multinomial": penalise the norm of each column's coefficients, as "mgaussian" does.
    standardize_response
        For "mgaussian": fit the responses over their standard deviations.
    n_lams, lam_min_ratio
        The default grid's length, and its last value over its first.
    max_variables, max_ever_active
        End a path before more columns than this are in use at once, or have ever been.

    Examples
    --------
    >>> import optmodels as om
    >>> model = om.GLMNet([[0], [0], [1], [1]], [1, 3, 4, 8], family="poisson", lam=0)
    >>> om.solve(model).predict([[0], [1]]).round(6)
    array([2., 6.])
    """

    tunable = ("lam",)
    may_lack_optimum = True
    learns_from_rows = True

    def __init__(
        self,
        X: Any,
        y: Any,
        family: str = "gaussian",
        lam: float | None = None,
        *,
        l1_ratio: float = 1.0,
        standardize: bool = True,
        offset: Any = None,
        penalty_factor: Any = None,
        lower: Any = None,
        upper: Any = None,
        exclude: Any = None,
        grouped: bool = False,
        standardize_response: bool = False,
        n_lams: int = 100,
        lam_min_ratio: float | None = None,
        max_variables: int | None = None,
        max_ever_active: int | None = None,
        sample_weight: Any = None,
        intercept: bool = True,
    ) -> None:
        self.name = validation.choice("family", family, FAMILIES)
        self.lam = lam if lam is None else validation.scalar("lam", lam)
        self._take_rows(X, validation.matrix("X", X, finite=False), y, sample_weight)
        validation.require_aligned(X, offset=offset)
        n, p = self.X.shape
        self.family = FAMILIES[family](
            y, np.ones(n) if self.sample_weight is None else self.sample_weight
        )
        self.y, self.weights, K = self.family.given, self.family.s, len(self.family.y)
        self.offset = None if offset is None else validation.offsets(offset, n, K)
        self.intercept = validation.flag("intercept", intercept) and family != "cox"
        weights = None if (self.weights == 1).all() else self.weights
        self.design = Design(self.X, weights, centred=self.intercept or family == "cox")

        self.l1_ratio = validation.share("l1_ratio", l1_ratio)
        self.standardize = validation.flag("standardize", standardize)
        for name, value, owners in (
            ("grouped", grouped, ("multinomial", "mgaussian")),
            ("standardize_response", standardize_response, ("mgaussian",)),
        ):
            if validation.flag(name, value) and family not in owners:
                raise InputError(f"{name} applies to the {owners[0]} family, not {family}.")
        self.group = K if grouped or family == "mgaussian" else 1
        self.standardize_response = standardize_response
        self.factors = _factors(penalty_factor, exclude, self.columns)
        self.lower, self.upper = (
            validation.bound("lower", lower, p, -1),
            validation.bound("upper", upper, p, 1),
        )
        if self.lower.max() > 0 or self.upper.min() < 0:
            raise InputError(
                "lower must be ≤ 0 and upper ≥ 0, so that a path can start from zero. "
                "ConstrainedLeastSquares takes any bounds."
            )
        self.n_lams = validation.integer("n_lams", n_lams)
        default_ratio = 1e-4 if n >= p else 1e-2
        self.lam_min_ratio = validation.share(
            "lam_min_ratio", default_ratio if lam_min_ratio is None else lam_min_ratio, strict=True
        )
        self.max_variables, self.max_ever_active = (
            p if cap is None else validation.integer(name, cap, least=0)
            for name, cap in (
                ("max_variables", max_variables),
                ("max_ever_active", max_ever_active),
            )
        )
        self.cuts_paths = min(self.max_variables, self.max_ever_active) < p
        self._options = {
            "family": family,
            "lam": self.lam,
            "l1_ratio": l1_ratio,
            "standardize": standardize,
            "penalty_factor": None if penalty_factor is None else np.array(penalty_factor, float),
            "lower": None if lower is None else self.lower,
            "upper": None if upper is None else self.upper,
            "exclude": None if exclude is None else np.isinf(self.factors),
            "grouped": grouped,
            "standardize_response": standardize_response,
            "n_lams": n_lams,
            "lam_min_ratio": lam_min_ratio,
            "max_variables": max_variables,
            "max_ever_active": max_ever_active,
            "intercept": intercept,
        }

    @cached_property
    def responses(self) -> tuple[Array, Array, Regression | None]:
        """What y is divided by and then lowered by, and the regression that this leaves."""
        K, design = len(self.family.y), self.design
        if not isinstance(self.family, Gaussian):
            return np.ones(K), np.zeros(K), None
        y = (self.family.y if self.offset is None else self.family.y - self.offset).T
        scale = np.ones(K)
        if self.standardize_response:
            scale = or_one(
                Design(validation.matrix("y", y), self.weights, True).spreads / design.total**0.5
            )
        data = Regression(design, y / scale)
        return scale, data.y_centre, data

    @property
    def sigma(self) -> Array:
        design = self.design
        return design.spreads / design.total**0.5 if self.standardize else np.ones(design.p)

    @property
    def prices(self) -> Array:
        """Σs·v·σ. As in glmnet, an excluded column counts as 1 when v is scaled."""
        factors = np.where(np.isfinite(self.factors), self.factors, 1.0)
        return factors * (self.design.total / factors.mean()) * self.sigma

    @cached_property
    def problem(self) -> PenalisedLoss:
        """The objective times Σs, over centred columns and scaled responses."""
        design, family, (scale, _, data) = self.design, self.family, self.responses
        K, offset = len(scale), self.offset
        if data is not None:
            family, offset = MultiGaussian(data.Y.T, self.weights), None
        c = or_one(data.y_norms[0] / design.total**0.5) if data and self.name == "gaussian" else 1.0
        included, prices = np.isfinite(self.factors), self.prices
        lower, upper = (
            np.where(included, limit, 0.0) / scale[:, None] for limit in (self.lower, self.upper)
        )
        l1, l2 = prices * self.l1_ratio, prices * (1 - self.l1_ratio) / c * self.sigma
        penalty = Penalty(
            K * design.p, np.tile(l1, K), np.tile(l2, K), lower.ravel(), upper.ravel(), self.group
        )
        offset = np.zeros((K, design.n)) if offset is None else offset.copy()
        return PenalisedLoss(design, family, penalty, offset, self.intercept, data)

    def afresh(self) -> Self:
        other = super().afresh()
        for name in ("problem", "responses"):
            vars(other).pop(name, None)
        return other

    def require_stated(self) -> None:
        if self.lam is None:
            raise InputError(
                "GLMNet needs lam to be solved; om.path and om.cross_validate choose it."
            )

    def default_grid(self) -> dict[str, Any]:
        return {"lam": None}

    @property
    def coef_shape(self) -> tuple[int, ...]:
        return (self.design.p, len(self.family.y)) if self.family.several else (self.design.p,)

    @property
    def quadratic(self) -> bool:
        return self.name == "gaussian"

    def inward(self, coef: Array, intercept: Any) -> tuple[Array, Array]:
        """The user's coefficients and intercepts as the problem's b and level."""
        scale, lowered, _ = self.responses
        b = coef.reshape(self.design.p, -1).T / scale[:, None]
        if not self.intercept:
            return b.ravel(), np.zeros(len(scale))
        if intercept is None and self.problem.regression is not None:
            return b.ravel(), np.zeros(len(scale))
        if intercept is None:
            moved = self.problem.predictor(b.reshape(1, -1), np.zeros((1, len(scale))))[0]
            return b.ravel(), replace(self.problem, offset=moved).null[0]
        level = intercept / scale - lowered + b @ self.design.centre
        if self.name == "multinomial":
            level -= level.mean()
        # Under a large offset an intercept cannot be written to full accuracy, which is no fault.
        problem = self.problem
        noise = ROUNDING * (np.abs(lowered) + np.abs(b) @ np.abs(self.design.centre)).max()
        step = problem.family.level_step(
            problem.family.at(problem.predictor(b.reshape(1, -1), level[None]))
        )[0]
        return b.ravel(), level + np.nan_to_num(step - denoised(step, noise))

    def outward(self, B: Array, levels: Array) -> tuple[Array, Array]:
        """The inverse of `inward`, for rows of B."""
        scale, lowered, _ = self.responses
        B = B.reshape(len(B), len(scale), -1)
        intercepts = (levels + lowered - B @ self.design.centre) * scale * self.intercept
        if not self.family.several:
            return B[:, 0], intercepts[:, 0]
        if self.name == "multinomial":
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        coefs = B.mT * scale
        return np.clip(coefs, self.lower[:, None], self.upper[:, None], out=coefs), intercepts

    def examine(self, B: Array, levels: Array, lams: Array, tol: float) -> GLMPoints:
        """Certify the rows of B at once. Raises UnboundedError if there is no optimum to certify."""
        problem, total, last = self.problem, self.design.total, lams.argmin()
        penalty, data = problem.penalty, problem.regression
        if self.name == "multinomial":
            B = self._identified(B, lams)
        if data is not None and self.name == "gaussian":
            at = residual(data, B, data.intercepts(B) + levels[:, 0] if levels.any() else None)
            value, gaps, stationarity = squared_loss_conditions(data, penalty, B, at, lams, tol)
            audit = at.audit(value, gaps, {"stationarity": stationarity}).scaled(0.5 / total)
            loss = (at.squares + at.drift**2) / 2
        else:
            separation.refute(problem, B[last], levels[last], lams[last])
            audit, loss = problem.audit(B, levels, lams, tol)
            audit = replace(
                audit.scaled(1 / total), objective=problem.family.normalised(audit.objective)
            )
        if np.isfinite(penalty.terms[2:]).any():
            outside = np.abs(B - np.clip(B, penalty.lower, penalty.upper)) / (np.abs(B) + TINY)
            audit.residuals["limits"] = outside.max(axis=1)
        return GLMPoints(*self.outward(B, levels), lams, self.explained(loss), audit)

    def explained(self, losses: Array) -> Array:
        """The share of the null deviance that fits with these losses explain."""
        total = self.null_deviance
        return (total - 2 * (losses - self.problem.family.saturated)) / (total or np.inf)

    def _identified(self, B: Array, lams: Array) -> Array:
        """Adding one number to all of a column's coefficients changes no probability.

        Where the penalty does not settle it either, this takes the mean out of an unpenalised
        column, and the median out of one under the L1 norm, as glmnet does.
        """
        penalty, p = self.problem.penalty, self.design.p
        rows = B.reshape(len(B), -1, p)
        used = np.flatnonzero(rows.any(axis=(0, 1)) & np.isinf(penalty.terms[2:, :p]).all(axis=0))
        part, l1, l2 = (
            rows[:, :, used],
            *(np.outer(lams, terms[used]) for terms in penalty.terms[:2]),
        )
        shift = part.mean(axis=1) * (l1 + l2 == 0)
        if self.group == 1 and rows.shape[1] % 2 == 0:
            shift += np.median(part, axis=1) * ((l1 > 0) & (l2 == 0))
        rows = rows.copy()
        rows[:, :, used] -= shift[:, None]
        return rows.reshape(B.shape)

    @property
    def null_deviance(self) -> float:
        problem = self.problem
        if problem.regression is not None:
            return float(np.sum(problem.regression.y_norms**2))
        return max(2 * float(problem.null[1].loss[0] - problem.family.saturated), 0.0)

    def judge(self, solution: Solution, tol: float) -> GLMFit:
        b, level = self.inward(solution.coef, solution.intercept)
        points = self.examine(b[None], level[None], np.array([self.lam]), tol)
        return self.fit_at(points, solution.solver, tol, 0)

    def fit_at(self, points: GLMPoints, solver: str, tol: float, i: int) -> GLMFit:
        return GLMFit(
            coef=points.coefs[i].copy(),
            intercept=points.intercepts[i].copy()
            if self.family.several
            else float(points.intercepts[i]),
            objective=float(points.audit.objective[i]),
            certificate=points.audit.certificate(i, tol),
            solver=solver,
            columns=self.columns,
            family=self.name,
            lam=float(points.lams[i]),
            classes=self.family.classes,
            deviance_explained=float(points.explained[i]),
            null_deviance=self.null_deviance,
            needs_offset=self.offset is not None,
        )

    def fitted(self, fit: Fit) -> Array:
        eta = self.design.dot(fit.coef)
        return eta - eta.mean(axis=1, keepdims=True) if self.name == "multinomial" else eta

    @property
    def unit(self) -> float:
        scale, _, data = self.responses
        return super().unit if data is None else float(np.linalg.norm(scale * data.y_norms))

    def blur(self, fit: Fit) -> float:
        """The gap is relative to the deviance, which a Poisson or Cox objective may be far below."""
        base = self.problem.family.normalised(np.array(self.problem.family.saturated))
        return float(
            2 * fit.certificate.tol * abs(base) + EPS**0.75 * self.null_deviance / self.design.total
        )

    @property
    def measures(self) -> dict[str, Any]:
        return self.family.measures()

    @property
    def targets(self) -> Array:
        if self.name == "cox":
            return self.y
        return self.family.y.T if self.family.several else self.family.y[0]

    @property
    def strata(self) -> Array | None:
        if self.family.classes is None and self.name != "cox":
            return None
        return self.family.y.argmax(axis=0) if self.family.several else self.family.y[0] > 0.5

    def held_out_scores(self, scores: Any, rows: Array, training: Array) -> Array:
        eta = scores(self.X[rows])
        return eta if self.offset is None else eta + self.offset[:, rows].T.reshape(eta.shape[1:])

    def for_training(self, rows: Array) -> Self:
        """A fold must keep every class, and is not cut short by the caps on a path."""
        other = self._rebuilt(rows, {"max_variables": None, "max_ever_active": None})
        if len(other.family.y) != len(self.family.y):
            raise InputError("A class of y has no rows to train on; use fewer folds, or merge it.")
        return other

    @property
    def sums_of_squares(self) -> Array | None:
        if not isinstance(self.family, Gaussian):
            return None
        y = self.family.y if self.offset is None else self.family.y - self.offset
        return y.T.reshape(self.y.shape)

    def on_rows(self, X: Array, y: Array, weights: Array) -> Self:
        options: Any = self._options | {"max_variables": None, "max_ever_active": None}
        return type(self)(X, y, sample_weight=weights, **options)

    def _rows(self, rows: Index) -> dict[str, Any]:
        return super()._rows(rows) | {
            "offset": None if self.offset is None else self.offset[:, rows].T
        }


def _factors(penalty_factor: Any, exclude: Any, columns: validation.Columns) -> Array:
    """Each column's penalty factor; infinite if it is excluded."""
    (p,) = columns.shape
    factors = (
        np.ones(p)
        if penalty_factor is None
        else validation.numbers("penalty_factor", penalty_factor).copy()
    )
    if factors.shape != (p,) or not (factors >= 0).all():
        raise InputError(f"penalty_factor must hold {p} numbers that are not negative or NaN.")
    if exclude is not None:
        factors[columns.positions("exclude", exclude)] = np.inf
    if not factors.any():
        raise InputError("penalty_factor is zero for every column; use lam=0 for no penalty.")
    return factors
