"""Support vector classifiers, with LIBSVM's layout of one function for each pair of classes."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from optmodels import validation
from optmodels.arrays import Array, Matrix
from optmodels.errors import InputError
from optmodels.estimators.base import parameters
from optmodels.estimators.inputs import read_classes
from optmodels.estimators.svm import SupportVectors
from optmodels.fits.svm import winners
from optmodels.models.classifier import Classifier
from optmodels.models.svm import HardMarginSVM, NuSVM, SoftMarginSVM


@parameters
class _Classifier(ClassifierMixin, SupportVectors):
    _: KW_ONLY
    class_weight: Any = None
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    probability: Any = "deprecated"
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X, dense or sparse, and labels of any type."""
        self._require_offered()
        X, y, weights = self._read(X, y, sample_weight)
        classes, factors, codes, costs = read_classes(y, weights, self.class_weight)
        model, fit = self._optimum(X, codes, weights, costs)
        self.classes_, self.class_weight_ = classes[fit.classes], factors[fit.classes]
        # f is positive for the second of two classes, but for the first of a pair among more.
        count, support = len(self.classes_), fit.support
        sign = 1 if count == 2 else -1
        support = support[np.argsort(model.codes[support], kind="stable")]
        self._keep(model, fit, support, sign * _by_opponent(model, fit)[:, support], sign)
        self.n_support_ = np.bincount(model.codes[support], minlength=count).astype(np.int32)
        self.n_iter_ = np.full(len(self.intercept_), self.n_iter_)
        return self

    def decision_function(self, X: Any) -> Array:
        """f for two classes; for more, a column for each class or, under "ovo", for each pair."""
        f = self._decisions(X)
        if f.shape[1] == 1:
            return f[:, 0]
        return f if self.decision_function_shape == "ovo" else self._standings(f)

    def predict(self, X: Any) -> Array:
        """The class that wins most of its pairs."""
        f, count = self._decisions(X), len(self.classes_)
        if count > 2 and self.break_ties:
            return self.classes_[self._standings(f).argmax(axis=1)]
        return self.classes_[winners(f[:, 0] if count == 2 else -f, count, by_pairs=True)]

    def _optimum(self, X: Matrix, y: Array, weights: Any, costs: Any) -> tuple[Classifier, Any]:
        """The model and its fit. `costs` are the rows' `weights` times their classes'."""
        raise NotImplementedError

    def _require_offered(self) -> None:
        if self.probability and self.probability != "deprecated":
            name = type(self).__name__
            raise InputError(
                "probability=True is not offered, since an SVM's optimum holds no probabilities. "
                f"Use sklearn.calibration.CalibratedClassifierCV({name}(), ensemble=False)."
            )
        validation.choice("decision_function_shape", self.decision_function_shape, ["ovr", "ovo"])
        if validation.flag("break_ties", self.break_ties) and self.decision_function_shape == "ovo":
            raise InputError('break_ties=True needs decision_function_shape="ovr".')

    def _standings(self, f: Array) -> Array:
        """Each class's wins, plus its total lead squeezed into ±1/3 so as to settle only ties."""
        count = len(self.classes_)
        first, second = (np.eye(count)[side] for side in np.triu_indices(count, 1))
        lead = f @ (first - second)
        return (f >= 0) @ first + (f < 0) @ second + lead / (3 + 3 * np.abs(lead))

    def _terms(self) -> tuple[Matrix, Array]:
        """Spread each support vector's weights from its opponents to the pairs with them."""
        (points, dual), ends = super()._terms(), np.cumsum(self.n_support_)
        blocks = [slice(end - size, end) for end, size in zip(ends, self.n_support_, strict=True)]
        weights = np.zeros((len(dual), len(self.intercept_)))
        for pair, (i, j) in enumerate(zip(*np.triu_indices(len(blocks), 1), strict=True)):
            weights[blocks[i], pair] = dual[blocks[i], j - 1]
            weights[blocks[j], pair] = dual[blocks[j], i]
        return points, weights


def _by_opponent(model: Classifier, fit: Any) -> Array:
    """Each training row's yα against each of the other classes in turn, as a column."""
    count, codes = len(fit.classes), model.codes
    if count == 2:
        return (model.signs * fit.alpha)[None]
    dual = np.zeros((count - 1, model.n))
    for i, j, pair in zip(*np.triu_indices(count, 1), fit.pairs.values(), strict=True):
        rows = np.flatnonzero(((codes == i) | (codes == j)) & (model.costs > 0))
        second = codes[rows] == j
        dual[np.where(second, i, j - 1), rows] = np.where(second, pair.alpha, -pair.alpha)
    return dual


@parameters
class SVC(_Classifier):
    """Minimise ½‖β‖² + C·Σ sᵢ·max(0, 1 − yᵢf(xᵢ)), for each pair of classes.

    Parameters
    ----------
    C
        The cost of slack. Infinity is the hard margin, and raises `InfeasibleError` if none exists.
    kernel
        "rbf", "linear", "poly", "sigmoid", "precomputed", one of `om.kernels`, or a function of two
        sets of rows that returns their matrix.
    gamma, degree, coef0
        The parameters of a named kernel. A gamma of "auto" is one over the number of columns, and
        "scale" is that over the weighted variance of the entries of X.
    class_weight
        Factors on the weights, as a dict by label, or "balanced".
    decision_function_shape
        For more than two classes: "ovr" for a column per class, or "ovo" for one per pair.
    break_ties
        Whether a tied vote goes to the class with the larger lead, rather than to the first.
    tol
        Tightens the certificate, if it is below 1e-5, or 1e-6 for the linear kernel.
    probability
        Not offered: True raises, and names the alternative.
    shrinking, cache_size, verbose, max_iter, random_state
        Accepted, and without effect.

    Attributes
    ----------
    support_, support_vectors_, n_support_
        The rows with α ≠ 0, class by class, and how many each class has.
    dual_coef_ : (classes − 1, support vectors)
        yα against each of the other classes.
    coef_, intercept_
        One row or entry for each pair; `coef_` exists for the linear kernel.
    """

    _: KW_ONLY
    C: float = 1.0

    def _optimum(self, X: Matrix, y: Array, weights: Any, costs: Any) -> tuple[Classifier, Any]:
        kind = HardMarginSVM if np.inf == self.C else partial(SoftMarginSVM, C=self.C)
        model = kind(X, y, kernel=self._stated_kernel(X, weights), sample_weight=costs)
        return model, self._solve(model)


@parameters
class NuSVC(_Classifier):
    """`SVC` with `nu` in place of C: at most that share of the rows fall short of the margin.

    Each pair of classes has a C at which `SVC` gives the same fit. `class_weight` multiplies that C
    by class, as scikit-learn documents; its own NuSVC ignores the argument.
    """

    _: KW_ONLY
    nu: float = 0.5

    def _optimum(self, X: Matrix, y: Array, weights: Any, costs: Any) -> tuple[Classifier, Any]:
        kernel = self._stated_kernel(X, weights)
        if self.class_weight is None:
            plain = NuSVM(X, y, self.nu, kernel, sample_weight=weights)
            return plain, self._solve(plain)
        weights = (costs > 0) * (1.0 if weights is None else weights)
        plain = NuSVM(X, y, self.nu, kernel, sample_weight=weights)
        model, fits = SoftMarginSVM(X, y, 1.0, kernel, sample_weight=costs), []
        for before, after in zip(plain.parts or [plain], model.parts or [model], strict=True):
            fit = self._solve(before)
            C = (fit.alpha + fit.mu).sum() / before.weights.sum()  # α + μ = C·s in every row
            fits.append(self._solve(after.replace(C=C)))
        return model, model.assemble(fits) if len(fits) > 1 else fits[0]
