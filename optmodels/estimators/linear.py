"""Estimators that predict from `coef_` and `intercept_`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin

from optmodels import validation
from optmodels.arrays import Array, Matrix
from optmodels.columns import Columns
from optmodels.estimators.base import Estimator, parameters
from optmodels.frames import Coding

# What a column gets if a parameter names other columns only.
LEFT_OUT = {"lower": -np.inf, "upper": np.inf, "penalty_factor": 1.0}


@parameters
class LinearEstimator(Estimator):
    """`coef_` has a row for each target or class, where there are several."""

    _: KW_ONLY
    fit_intercept: bool = True

    def _options(self, weights: Array | None) -> dict[str, Any]:
        """What every linear model takes."""
        intercept = validation.flag("fit_intercept", self.fit_intercept)
        return {"sample_weight": weights, "intercept": intercept}

    def _stated(self, names: Sequence[str]) -> dict[str, Any]:
        """Parameters for the model, which sees no frame: columns given by name are put in order."""
        stated = {name: getattr(self, name) for name in names}
        if not (known := tuple(getattr(self, "feature_names_in_", ()))):
            return stated
        arrange = Columns((len(known),), Coding(known, {})).arrange
        for name, value in stated.items():
            if name in LEFT_OUT:
                stated[name] = arrange(name, value, LEFT_OUT[name])
            elif name in ("equality", "inequality") and isinstance(value, tuple | list) and value:
                stated[name] = (arrange(name, value[0], 0.0), *value[1:])
        return stated

    def _scores(self, X: Any) -> Array:
        validation.require_finite("X", X := self._new_rows(X))
        return X @ self.coef_.T + self.intercept_

    def _adopt(self, fits: Sequence[Any]) -> None:
        """Take the function of one fit, or those of one fit per target."""
        self._vouch(fits)
        self.coef_: Any = np.array([fit.coef.T for fit in fits]).reshape(-1, len(fits[0].coef))
        self.intercept_: Any = np.array([fit.intercept for fit in fits], dtype=float).ravel()


class LinearRegressor(RegressorMixin, LinearEstimator):
    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        return self._scores(X)

    def _keep(self, fits: Sequence[Any], y: Array) -> None:
        """Adopt fits in the shapes that scikit-learn gives for this y."""
        self._adopt(fits)
        if len(self.coef_) == 1:
            self.coef_ = self.coef_[0]
        if y.ndim == 1 or not self.fit_intercept:
            self.intercept_ = self.intercept_[0]


class LinearClassifier(ClassifierMixin, LinearEstimator):
    """Binomial regression for two classes, and multinomial for more."""

    classes_: Array

    @property
    def _family(self) -> str:
        return "multinomial" if len(self.classes_) > 2 else "binomial"

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second of two classes, or a score for each of more."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """Each row's likeliest class."""
        likeliest = self._by_class(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of `classes_`."""
        return softmax(self._by_class(X), axis=1)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, finite even where that underflows."""
        return log_softmax(self._by_class(X), axis=1)

    def _by_class(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores


Rows = tuple[Matrix, Array, Array | None]
"""X, y and the weights."""
