"""The LASSO and the elastic net, at a given penalty or at the best along a path."""

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.model_selection import check_cv

from optmodels import validation
from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.estimators.base import parameters, penalties, targets, total
from optmodels.estimators.linear import LinearRegressor, Rows
from optmodels.models import penalised
from optmodels.models.base import Model
from optmodels.models.glmnet import GLMNet
from optmodels.selection.cross_validation import cross_validate
from optmodels.selection.path import path


@parameters
class _Net(LinearRegressor):
    _: KW_ONLY
    positive: bool = False
    tol: float = 1e-4
    precompute: Any = False
    copy_X: bool = True
    max_iter: int = 1000
    random_state: Any = None
    selection: str = "cyclic"

    def _glmnet(self, data: Rows, **options: Any) -> GLMNet:
        X, y, weights = data
        lower = 0 if validation.flag("positive", self.positive) else None
        return GLMNet(X, y, standardize=False, lower=lower, **options, **self._options(weights))

    def _model(self, data: Rows, alpha: float, l1_ratio: float) -> tuple[Model, float]:
        """The model, and its objective over scikit-learn's."""
        X, y, weights = data
        count = total(weights, y)
        if l1_ratio == 1 and not validation.flag("positive", self.positive):
            return penalised.Lasso(X, y, 2 * count * alpha, **self._options(weights)), 2 * count
        # glmnet divides the ridge term by the spread of y, and scikit-learn does not.
        s = 1.0 if weights is None else weights
        centre = (s * y).sum() / count if self.fit_intercept else 0.0
        spread = float((s * (y - centre) ** 2).sum() / count) ** 0.5 or 1.0
        lam = l1_ratio + (1 - l1_ratio) * spread
        return self._glmnet(data, lam=alpha * lam, l1_ratio=l1_ratio / lam), 1.0

    def _fit_at(self, data: Rows, alpha: float, l1_ratio: float) -> None:
        (X, y, weights), fits = data, []
        for target in targets(y):
            model, unit = self._model((X, target, weights), alpha, l1_ratio)
            fits.append(self._solve(model))
        self._keep_with_gaps(fits, y, unit)

    def _keep_with_gaps(self, fits: list[Any], y: Array, unit: float) -> None:
        """The fits' objectives are `unit` times scikit-learn's."""
        self._keep(fits, y)
        gaps = [
            np.nan if (bound := fit.certificate.bound) is None else (fit.objective - bound) / unit
            for fit in fits
        ]
        self.dual_gap_ = gaps[0] if len(gaps) == 1 else np.array(gaps)


@parameters
class Lasso(_Net):
    """Minimise Σ sᵢ(xᵢ·b + b₀ − yᵢ)² / 2Σs + alpha·‖b‖₁.

    Parameters
    ----------
    positive
        Whether to require b ≥ 0.
    tol
        Tightens the certificate, if it is below 1e-6.
    precompute, copy_X, max_iter, warm_start, random_state, selection
        Accepted, and without effect.

    Attributes
    ----------
    dual_gap_
        The certificate's duality gap, in the units of this objective.
    """

    alpha: float = 1.0
    _: KW_ONLY
    warm_start: bool = False

    _several_targets = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit to X, dense or sparse, and one or several targets. The input is always checked."""
        alpha = validation.scalar("alpha", self.alpha)
        l1_ratio = validation.share("l1_ratio", getattr(self, "l1_ratio", 1.0))
        self._fit_at(self._read(X, y, sample_weight), alpha, l1_ratio)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse array, with a row for each target."""
        return csr_array(np.atleast_2d(self.coef_))


@parameters
class ElasticNet(Lasso):
    """`Lasso` with the penalty alpha·(l1_ratio·‖b‖₁ + (1 − l1_ratio)·‖b‖²/2)."""

    _: KW_ONLY
    l1_ratio: float = 0.5


@parameters
class LassoCV(_Net):
    """`Lasso` at the alpha with the least mean squared error over some folds.

    Parameters
    ----------
    alphas
        The values to try, or how many; older scikit-learn calls that count `n_alphas`.
    eps
        The last of so many values over the first, which is the least alpha that leaves b = 0.
    cv
        scikit-learn's folds: five in order, by default.
    verbose, n_jobs
        Accepted, and without effect; the rest are as for `Lasso`.

    Attributes
    ----------
    alpha_, alphas_
        The choice, and the values tried from the largest down.
    mse_path_ : (alphas, folds)
        The held-out errors.
    """

    _: KW_ONLY
    alphas: Any = 100
    n_alphas: int | None = None
    eps: float = 1e-3
    cv: Any = None
    precompute: Any = "auto"
    verbose: int = False
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the penalty, and fit to all the rows with it."""
        data = X, y, _ = self._read(X, y, sample_weight)
        given = penalties("l1_ratio", getattr(self, "l1_ratio", 1.0))
        ratios = [validation.share("l1_ratio", ratio) for ratio in given.tolist()]
        counted = self.alphas is None or isinstance(self.alphas, Integral)
        if counted:
            grids = self._default_grids(data, ratios)
        else:
            grids = np.tile(np.sort(penalties("alphas", self.alphas))[::-1], (len(ratios), 1))

        folds = [tuple(split) for split in check_cv(self.cv).split(X, y)]
        found = [self._errors(data, folds, *each) for each in zip(ratios, grids, strict=True)]
        errors = np.array([cv.fold_errors for cv in found])
        best = np.unravel_index(errors.mean(axis=-1).argmin(), grids.shape)
        self.alpha_, self.mse_path_ = float(grids[best]), errors.squeeze()
        self.alphas_ = grids if counted and len(ratios) > 1 else grids[0]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[best[0]]
        # scikit-learn counts every fold alike, and cross_validate by its weight.
        if found[best[0]].best_value == self.alpha_:
            self._keep_with_gaps([found[best[0]].best], y, 1.0)
        else:
            self._fit_at(data, self.alpha_, ratios[best[0]])
        return self

    def _errors(self, data: Rows, folds: list[Any], l1_ratio: float, alphas: Array) -> Any:
        """Cross-validate a model whose lam is alpha on every fold. Of glmnet's families only the
        one for several responses leaves the ridge term undivided by the fold's spread of y."""
        X, y, weights = data
        family, y = ("gaussian", y) if l1_ratio == 1 else ("mgaussian", y[:, None])
        model = self._glmnet((X, y, weights), family=family, l1_ratio=l1_ratio)
        return cross_validate(model, folds, tol=self._tolerance(model), lam=alphas)

    def _default_grids(self, data: Rows, ratios: list[float]) -> Array:
        """One row of alphas for each l1_ratio."""
        if 0 in ratios:
            raise InputError(
                "l1_ratio=0 has no alpha at which b is zero to start from; give alphas."
            )
        if self.n_alphas is None:
            count = validation.integer("alphas", 100 if self.alphas is None else self.alphas)
        else:
            count = validation.integer("n_alphas", self.n_alphas)
        eps = validation.scalar("eps", self.eps, strict=True)
        (top,) = path(self._glmnet(data, n_lams=1)).values
        return np.outer(top / np.array(ratios), np.sort(np.geomspace(1, eps, count))[::-1])


@parameters
class ElasticNetCV(LassoCV):
    """`LassoCV` for the elastic net, over one `l1_ratio` or several; `l1_ratio_` is the choice.

    With several, `mse_path_` and a default `alphas_` have a first axis for them.
    """

    _: KW_ONLY
    l1_ratio: Any = 0.5
