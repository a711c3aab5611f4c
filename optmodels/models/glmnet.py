"""glmnet's penalised generalised linear models."""

from typing import Any, Self

import numpy as np

from optmodels import validation
from optmodels.arrays import Array, Index, is_lazy
from optmodels.columns import Columns
from optmodels.design.condensed import Condensed
from optmodels.errors import InputError
from optmodels.families import FAMILIES, Gaussian
from optmodels.models.base import Model
from optmodels.models.glm_condensed import condense, stand_ins
from optmodels.models.glm_objective import GLMObjective


class GLMNet(GLMObjective):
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
        Limits on the coefficients, with lower ≤ 0 ≤ upper: a number, one per column, or a dict.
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
        self.intercept = validation.flag("intercept", intercept) and family != "cox"
        centred = self.intercept or family == "cox"
        if is_lazy(X):
            X = condense(X, y, family, centred, sample_weight, offset)
        if isinstance(X, Condensed):
            self.design = design = self._take_condensed(X, centred)
            self.family, self.offset = stand_ins(FAMILIES[family], X, design)
        else:
            self._take_data(X, y, sample_weight, offset, centred)
        self.y, self.weights, K = self.family.given, self.family.s, len(self.family.y)
        n, p = self.shape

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
        penalty_factor = self.columns.arrange("penalty_factor", penalty_factor, 1.0)
        self.factors = _factors(penalty_factor, exclude, self.columns)
        self.lower, self.upper = self.columns.bounds(lower, upper)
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

    def _take_data(self, X: Any, y: Any, sample_weight: Any, offset: Any, centred: bool) -> None:
        self._take_rows(X, y, sample_weight, validation.unread_matrix, centred)
        self.require_aligned("offset", offset)
        n, given = self.X.shape[0], self.sample_weight
        self.family = family = FAMILIES[self.name](y, np.ones(n) if given is None else given)
        self.offset = None if offset is None else validation.offsets(offset, n, len(family.y))
        self.design = self._design(None if (family.s == 1).all() else family.s, centred)

    def require_stated(self) -> None:
        if self.lam is None:
            raise InputError(
                "GLMNet needs lam to be solved; om.path and om.cross_validate choose it."
            )

    def default_grid(self) -> dict[str, Any]:
        return {"lam": None}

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
        eta = super().held_out_scores(scores, rows, training)
        return eta if self.offset is None else eta + self.offset[:, rows].T.reshape(eta.shape[1:])

    def for_training(self, rows: Array) -> Self:
        """A fold must keep every class."""
        other = Model.for_training(self._uncapped(), rows)
        if len(other.family.y) != len(self.family.y):
            raise InputError("A class of y has no rows to train on; use fewer folds, or merge it.")
        return other

    def on_rows(self, **rows: Any) -> Self:
        return Model.on_rows(self._uncapped(), **rows)

    def _uncapped(self) -> Self:
        """A fold is not cut short by the caps on a path."""
        return self._with(_options=self._options | {"max_variables": None, "max_ever_active": None})

    @property
    def sums_of_squares(self) -> Array | None:
        if not isinstance(self.family, Gaussian):
            return None
        y = self.family.y if self.offset is None else self.family.y - self.offset
        return y.T.reshape(self.y.shape)

    def _rows(self, rows: Index) -> dict[str, Any]:
        offset = None if self.offset is None or self.condensed else self.offset[:, rows].T
        return super()._rows(rows) | {"offset": offset}


def _factors(penalty_factor: Any, exclude: Any, columns: Columns) -> Array:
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
