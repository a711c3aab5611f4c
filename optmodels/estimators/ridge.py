"""Ridge regression, at a given penalty or at the best of several."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self
from warnings import warn

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from optmodels import threads, validation
from optmodels.arrays import Array, Matrix
from optmodels.errors import InputError
from optmodels.estimators.base import parameters, penalties, targets, total, with_alphas
from optmodels.estimators.linear import LinearRegressor, Rows
from optmodels.models import penalised
from optmodels.models.base import Model
from optmodels.models.constrained import ConstrainedLeastSquares
from optmodels.selection.cross_validation import cross_validate
from optmodels.selection.path import path
from optmodels.solvers.ridge_path import leave_one_out


@parameters
class Ridge(LinearRegressor):
    """Minimise Σ sᵢ(xᵢ·b + b₀ − yᵢ)² + alpha·‖b‖².

    Parameters
    ----------
    alpha
        The penalty, or one for each target.
    positive
        Whether to require b ≥ 0.
    tol
        Tightens the certificate, if it is below 1e-6.
    copy_X, max_iter, solver, random_state
        Accepted, and without effect.
    """

    alpha: Any = 1.0
    _: KW_ONLY
    positive: bool = False
    tol: float = 1e-4
    copy_X: bool = True
    max_iter: int | None = None
    solver: str = "auto"
    random_state: Any = None

    _several_targets = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse, and one or several targets."""
        X, y, weights = self._read(X, y, sample_weight)
        pairs = with_alphas(y, self.alpha)
        if len(pairs) > 1 and np.size(self.alpha) == 1 and not self.positive:
            pairs = [(y, pairs[0][1])]  # one factorisation serves them all
        self._keep([self._solve(self._model(X, *pair, weights)) for pair in pairs], y)
        return self

    def _model(self, X: Matrix, y: Array, alpha: float, weights: Array | None) -> Model:
        if validation.flag("positive", self.positive):
            return ConstrainedLeastSquares(X, y, lower=0, ridge=alpha, **self._options(weights))
        return penalised.Ridge(X, y, alpha, **self._options(weights))


@parameters
class RidgeCV(LinearRegressor):
    """`Ridge` at the one of `alphas` that scores best on held-out rows.

    Parameters
    ----------
    cv
        None for exact leave-one-out from one decomposition, or scikit-learn's folds.
    scoring
        A scorer or its name. None is minus the squared error for leave-one-out, and otherwise R².
    store_cv_results
        Whether `cv_results_` keeps each left-out row's squared error, or with `scoring` its
        prediction, under each alpha.
    alpha_per_target
        Whether leave-one-out chooses for each target apart.
    gcv_mode
        Accepted, and without effect.

    Attributes
    ----------
    alpha_, best_score_
        The choice, and its score.
    """

    alphas: Any = (0.1, 1.0, 10.0)
    _: KW_ONLY
    scoring: Any = None
    cv: Any = None
    store_cv_results: bool = False
    alpha_per_target: bool = False
    gcv_mode: str | None = None

    _several_targets = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose alpha, and fit to all the rows with it."""
        data = X, y, weights = self._read(X, y, sample_weight)
        alphas, models = penalties("alphas", self.alphas), self._models(data)
        for name in ("store_cv_results", "alpha_per_target"):
            if getattr(self, name) and self.cv is not None:
                raise InputError(f"{name}=True applies to leave-one-out alone; use cv=None.")
        if len(y) == 1:
            raise InputError("X has 1 sample, so none can be held out; use Ridge.")
        apart, known = self.alpha_per_target and len(models) > 1, {}
        # A row of scores for each target, or one for all together, and a column for each alpha.
        if self.cv is not None:
            scores = self._by_folds(data, alphas)
        elif self.scoring is None and not self.store_cv_results:
            found = [cross_validate(model, "loo", lam=alphas) for model in models]
            known = {(k, cv.best_value): cv.best for k, cv in enumerate(found)}
            scores = np.array([-cv.mean for cv in found]) * total(weights, y) / len(y)
        else:
            scores = self._by_rows(data, models, alphas, apart)
        scores = scores if apart else scores.mean(axis=0)
        self.alpha_, self.best_score_ = alphas[scores.argmax(axis=-1)], scores.max(axis=-1)
        fits = [
            known.get((k, alpha)) or self._solve(models[k].replace(lam=alpha))
            for k, (_, alpha) in enumerate(with_alphas(y, self.alpha_))
        ]
        self._keep(fits, y)
        return self

    def _models(self, data: Rows) -> list[Model]:
        X, y, weights = data
        return [penalised.Ridge(X, target, **self._options(weights)) for target in targets(y)]

    def _by_folds(self, data: Rows, alphas: Array) -> Array:
        """A scorer needs each fold's fits, which `cross_validate` does not keep."""
        (X, y, weights), scores = data, []
        validation.require_finite("X", X)  # a fold would name the wrong row, or never train on it
        for split in check_cv(self.cv).split(X, y):
            train, test = ((X[at], y[at], None if weights is None else weights[at]) for at in split)
            paths = [path(model, lam=alphas) for model in self._models(train)]
            ridges = [Ridge(alpha, fit_intercept=self.fit_intercept) for alpha in alphas]
            for k, ridge in enumerate(ridges):
                ridge._read_rows(train[0])
                ridge._keep([each[k] for each in paths], y)
            scores.append(self._scored(test, ridges))
        return np.mean(scores, axis=0, keepdims=True)

    def _by_rows(self, data: Rows, models: list[Model], alphas: Array, apart: bool) -> Array:
        X, y, weights = data
        errors = np.stack([_left_out_errors(model, alphas) for model in models], axis=-1)
        if self.scoring is None:
            results = errors**2 * models[0].weights[:, None]
            scores = -results.mean(axis=1).T
        else:
            results = targets(y).T - errors
            groups = zip(y.T, np.moveaxis(results, 2, 0), strict=True) if apart else [(y, results)]
            scores = np.array(
                [
                    self._scored(
                        (X, truth, weights), [_Known(p.reshape(truth.shape)) for p in each]
                    )
                    for truth, each in groups
                ]
            )
        if self.store_cv_results:
            self.cv_results_ = np.moveaxis(results, 0, -1).reshape(*y.shape, -1)
        return scores

    def _scored(self, data: Rows, candidates: list[Any]) -> list[float]:
        """The score of each alpha's regressor."""
        X, y, weights = data
        scorer: Callable[..., float] = check_scoring(self, self.scoring or "r2")
        if weights is not None:
            try:
                return [scorer(each, X, y, sample_weight=weights) for each in candidates]
            except TypeError as error:
                if "sample_weight" not in str(error):
                    raise
                warn("scoring takes no sample_weight, so the scores are unweighted.", stacklevel=4)
        return [scorer(each, X, y) for each in candidates]


@parameters
class _Known(RegressorMixin, BaseEstimator):
    """Hands a scorer predictions that have been made already."""

    predictions: Array

    def predict(self, X: Any) -> Array:
        return self.predictions


def _left_out_errors(model: Model, alphas: Array) -> Array:
    """Each row's error when it is left out, one row per alpha; zero for a row of no weight."""
    errors, rows = np.zeros((len(alphas), len(model.y))), np.flatnonzero(model.weights)
    with threads.serial_blas:
        formula = leave_one_out(model.afresh(), alphas)
        errors[:, rows] = np.nan if formula is None else formula(rows)
    if np.isnan(errors).any():
        raise InputError(
            "scoring and store_cv_results need the leave-one-out formula, which fails for an alpha "
            "of zero on so few rows, or for a very large sparse X. Give cv=5, or positive alphas."
        )
    return errors
