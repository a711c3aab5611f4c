"""Penalised logistic regression."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import scipy.sparse

from optmodels import validation
from optmodels.arrays import Matrix, is_sparse
from optmodels.errors import InputError
from optmodels.estimators.base import parameters, total
from optmodels.estimators.inputs import read_classes
from optmodels.estimators.linear import LinearClassifier
from optmodels.models.glmnet import GLMNet


@parameters
class LogisticRegression(LinearClassifier):
    """Minimise C·Σ sᵢ·log-lossᵢ + l1_ratio·‖b‖₁ + (1 − l1_ratio)·‖b‖²/2.

    More than two classes are fitted together, by the multinomial loss.

    Parameters
    ----------
    penalty
        The older way to set `l1_ratio`: "l2", "l1", "elasticnet", or None for no penalty.
    C, alpha
        One of the two: alpha is 1/C. With no penalty, separable classes raise `UnboundedError`.
    class_weight
        Factors on the weights, as a dict by label, or "balanced".
    solver, intercept_scaling
        "liblinear" states another objective, in which b₀ / intercept_scaling is penalised like a
        coefficient, and that one is solved. Other solvers' names have no effect.
    multi_class
        Of older scikit-learn. For one class against the rest, use `OneVsRestClassifier`.
    tol
        Tightens the certificate, if it is below 1e-6.
    dual, max_iter, random_state, verbose, warm_start, n_jobs
        Accepted, and without effect.
    """

    penalty: str | None = "deprecated"
    _: KW_ONLY
    C: Any = 1.0
    alpha: float = 1.0
    l1_ratio: float | None = 0.0
    class_weight: Any = None
    solver: str = "lbfgs"
    intercept_scaling: Any = 1
    multi_class: str = "auto"
    tol: float = 1e-4
    dual: bool = False
    max_iter: int = 100
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse, and labels of any type."""
        X, y, weights = self._read(X, y, sample_weight)
        self.classes_, _, codes, weights = read_classes(y, weights, self.class_weight)
        self._require_one_model()
        strength, l1_ratio = self._penalty()
        options = self._options(weights)
        if as_column := self.solver == "liblinear" and options["intercept"]:
            scaling = self._factor("intercept_scaling")
            X, options["intercept"] = _with_constant(X, scaling), False
        lam = strength / total(weights, y)
        model = GLMNet(X, codes, self._family, lam, l1_ratio=l1_ratio, standardize=False, **options)
        self._adopt([self._solve(model)])
        if as_column:
            self.coef_, self.intercept_ = self.coef_[:, :-1], scaling * self.coef_[:, -1]
        self.n_iter_ = np.array([self.n_iter_])
        return self

    def _penalty(self) -> tuple[float, float]:
        """1/C, and the L1 norm's share."""
        alpha, C = validation.scalar("alpha", self.alpha), self.C
        if alpha != 1 and C not in (1, "deprecated"):
            raise InputError("Give alpha or C, not both: alpha is 1/C.")
        if self.penalty is None or np.inf == C:
            return 0.0, 0.0
        shares = {"l2": 0.0, "l1": 1.0, "elasticnet": self.l1_ratio}
        shares["deprecated"] = self.l1_ratio or 0.0
        share = shares[validation.choice("penalty", self.penalty, shares)]
        return alpha / self._factor("C"), validation.share("l1_ratio", share)

    def _factor(self, name: str) -> float:
        """A positive parameter, whose default scikit-learn 1.10 spells as "deprecated"."""
        value = getattr(self, name)
        return 1.0 if value == "deprecated" else validation.scalar(name, value, strict=True)

    def _require_one_model(self) -> None:
        """Refuse the options under which scikit-learn would fit another family."""
        known = ["auto", "deprecated", "ovr", "multinomial"]
        validation.choice("multi_class", self.multi_class, known)
        if len(self.classes_) == 2 and self.multi_class == "multinomial":
            raise InputError(
                'multi_class="multinomial" is not offered for two classes. Leave it out; under '
                "the L2 penalty, twice the C then gives the same probabilities."
            )
        for name, value in (("solver", "liblinear"), ("multi_class", "ovr")):
            if len(self.classes_) > 2 and getattr(self, name) == value:
                raise InputError(
                    f"{name}={value!r} fits two classes, but y has {len(self.classes_)}. Leave it "
                    "out for the multinomial model, or wrap this in OneVsRestClassifier."
                )


def _with_constant(X: Matrix, value: float) -> Matrix:
    column = np.full((X.shape[0], 1), value)
    return scipy.sparse.hstack([X, column]) if is_sparse(X) else np.c_[X, column]
