"""Fitted support vector machines."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.blocks.predictions import blockwise
from optmodels.fits.base import Fit
from optmodels.solution import Certificate


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SVMFit(Fit):
    """An SVM's optimum.

    Attributes
    ----------
    alpha, mu, slack
        The lecture's α, μ = C − α and ξ, one for each training row.
    on_margin
        Whether each row lies on the margin, or on the edge of the tube.
    margin
        1/‖β‖, half the width of the band.
    dual
        The point of the model's `problem` that certifies the fit.
    """

    alpha: Array
    mu: Array
    slack: Array
    on_margin: Array
    margin: Any
    dual: Array

    @property
    def support(self) -> Array:
        """The rows with α ≠ 0."""
        return np.flatnonzero(self.alpha.reshape(len(self.alpha), -1).any(axis=1))

    @blockwise
    def decision_function(self, X: Any) -> Array:
        """f(x)."""
        return self.scores(self.read(X))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RegressorFit(SVMFit):
    """`epsilon` is the half-width of the tube."""

    epsilon: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class OneClassFit(SVMFit):
    @blockwise
    def predict(self, X: Any) -> Array:
        """+1 inside the region, and −1 outside."""
        return np.where(self.decision_function(X) >= 0, 1, -1)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ClassifierFit(SVMFit):
    """`classes` are the labels, sorted; of two, f is positive for the second."""

    classes: Array

    @property
    def outputs(self) -> list[str]:
        return list(map(str, self.classes)) if np.ndim(self.intercept) else super().outputs

    @property
    def misclassified(self) -> Array:
        """Whether each training row is on the wrong side of the boundary."""
        return self.slack > 1

    @property
    def inside_margin(self) -> Array:
        """Whether each training row is on the right side, but short of the margin."""
        return (self.slack > 0) & ~self.on_margin & ~self.misclassified

    @blockwise
    def predict(self, X: Any) -> Array:
        """Each row's label."""
        f = self.decision_function(X)
        by_pairs = f.ndim == 1 or isinstance(self, OneAgainstOneFit)
        return self.classes[winners(f, len(self.classes), by_pairs)]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class OneAgainstOneFit(ClassifierFit):
    """The fits of all pairs of classes, which vote; a tie goes to the smaller label.

    `pairs` maps two labels to their fit, whose rows are those of the two classes. In that order,
    the decision function, `coef`, `intercept` and `margin` have a column for each pair. `alpha` and
    `mu` are a row's sums over its pairs, and `slack` is its largest.
    """

    pairs: dict[tuple[Any, Any], ClassifierFit]

    @property
    def outputs(self) -> list[str]:
        return [f"{second} against {first}" for first, second in self.pairs]


def winners(f: Array, classes: int, by_pairs: bool) -> Array:
    """The position of the class that decision values choose."""
    if not by_pairs:
        return f.argmax(axis=-1)
    if classes == 2:
        return 1 * (f > 0)
    first, second = np.eye(classes)[np.array(np.triu_indices(classes, 1))]
    return ((f > 0) @ (second - first) + first.sum(axis=0)).argmax(axis=-1)


def one_against_one(
    classes: Array,
    fits: list[ClassifierFit],
    members: list[Array],
    n: int,
    expansion: Any,
) -> OneAgainstOneFit:
    """All pairs share one expansion, so a support vector's kernel values are computed once."""
    (alpha, mu, slack), on_margin = np.zeros((3, n)), np.zeros(n, dtype=bool)
    for fit, rows in zip(fits, members, strict=True):
        alpha[rows], mu[rows] = alpha[rows] + fit.alpha, mu[rows] + fit.mu
        slack[rows], on_margin[rows] = (
            np.maximum(slack[rows], fit.slack),
            on_margin[rows] | fit.on_margin,
        )
    if expansion:
        fits = [
            replace(fit, expansion=replace(expansion, weights=expansion.weights[:, k]))
            for k, fit in enumerate(fits)
        ]
    worst = max(
        (fit.certificate for fit in fits), key=lambda found: (found.gap is None, found.gap or 0.0)
    )
    residuals: dict[str, float] = {}
    for fit in fits:  # a pair that is judged on its features has one more condition
        for name, value in fit.certificate.residuals.items():
            residuals[name] = max(value, residuals.get(name, 0.0))
    bound = None if worst.gap is None else sum(fit.certificate.bound or 0.0 for fit in fits)
    return OneAgainstOneFit(
        coef=None if expansion else np.transpose([fit.coef for fit in fits]),
        intercept=np.array([fit.intercept for fit in fits]),
        objective=sum(fit.objective for fit in fits),
        certificate=Certificate(worst.gap, bound, residuals, worst.tol, worst.note),
        solver=fits[0].solver,
        columns=fits[0].columns,
        expansion=expansion,
        alpha=alpha,
        mu=mu,
        slack=slack,
        on_margin=on_margin,
        margin=np.array([fit.margin for fit in fits]),
        dual=np.empty(0),
        classes=classes,
        pairs=dict(zip(combinations(classes.tolist(), 2), fits, strict=True)),
    )
