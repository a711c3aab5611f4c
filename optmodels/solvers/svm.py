"""The SVM fast paths: an interior point on features, and block SMO on kernels."""

from collections.abc import Callable, Iterator

import numpy as np

from optmodels.arrays import EPS, Array, read_only
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.kernels.matrix import KernelMatrix, pivoted_cholesky
from optmodels.models.svm import Classifier, HardMarginSVM
from optmodels.solution import Solution
from optmodels.solvers.box_qp import BoxQP
from optmodels.solvers.interior_point import InteriorPoint
from optmodels.solvers.smo import BlockSMO

# Up to this many rows, SMO ends with an exact solve.
SMALL = 1500
# Past this many columns, Newton systems cost more than SMO does.
MOST_COLUMNS = 2000
# An interior point costs about this many times n·p² operations.
INTERIOR_POINT_COST = 40
# The work at which SMO first pauses, per entry of K, and how often that is quadrupled.
FIRST_PAUSE, PAUSES = 1500, 7
MOST_FEATURE_ENTRIES = 2**27

ToCoef = Callable[[Array], Array | None]
"""From the weights of features to the model's coefficients, if it has any."""


def automatic(model: Classifier, tol: float) -> Iterator[Solution]:
    if model.linear and model.design.p <= min(MOST_COLUMNS, max(model.n, 100)):
        yield from interior_point(model, tol)
    yield from smo(model, tol)


def interior_point(model: Classifier, tol: float) -> Iterator[Solution]:
    rows, design = np.flatnonzero(model.weights), model.design
    if len(rows) < model.n:
        design = model.restrict(rows).design
    return _on_features(model, rows, design, lambda w: w)


def smo(model: Classifier, tol: float) -> Iterator[Solution]:
    """SMO crawls where K is nearly singular or C is huge. Whenever it has used as much work as an
    interior point would need on a factor of K, that is tried instead."""
    rows = np.flatnonzero(model.weights)
    n, K = len(rows), model.K if len(rows) == model.n else model.K.take(rows, rows)
    solver = BlockSMO(K, BoxQP.classifier(model.signs[rows], model.caps[rows]))
    aim, pauses = tol / 2, PAUSES
    work = (FIRST_PAUSE + 4 * K.cost) * max(n, 100) ** 2
    factored = bool(model.doubt)
    while pauses:
        while aim > 1e-6 * tol and solver.run(aim, work):
            if n <= SMALL:
                solver.restart(solver.a)
                solver.finish(attempts=30)
            yield Solution("smo", dual=_spread(solver.a, rows, model.n))
            solver.restart(solver.a)
            aim /= 4
        rank = min(int(np.sqrt(work / (INTERIOR_POINT_COST * n))), MOST_FEATURE_ENTRIES // n)
        if not factored and (features := _features(model, K, rows, rank)) is not None:
            yield from _on_features(model, rows, *features)
            factored, pauses = True, 2
        solver.restart(solver.a)
        work, pauses = 4 * work, pauses - 1
    yield Solution("smo", dual=_spread(solver.a, rows, model.n))


def _features(
    model: Classifier, K: KernelMatrix, rows: Array, rank: int
) -> tuple[Design, ToCoef] | None:
    """At most `rank` columns whose rows have the inner products K, if there are such."""
    if model.linear and len(rows) * model.design.p <= MOST_FEATURE_ENTRIES:
        if min(len(rows), model.design.p) > rank:
            return None
        # Unlike K, a basis of the rows keeps columns of very different sizes apart.
        basis = Regression(model.design, model.signs).basis
        if basis is not None and basis.size:
            return Design(read_only(model.design.rows(rows) @ basis), None, True), basis.dot
    factor = pivoted_cholesky(K, rank)
    return factor and (Design(read_only(factor[0]), None, True), lambda w: None)


def _on_features(
    model: Classifier, rows: Array, design: Design, to_coef: ToCoef
) -> Iterator[Solution]:
    signs, caps = model.signs[rows], model.caps[rows]
    if isinstance(model, HardMarginSVM):
        if (cap := _separating_cap(model, design, rows)) is None:
            return
        if not model.linear:  # multipliers any larger show hulls that are a rounding error apart
            cap = min(cap, 1 / (EPS * model.K.diagonal.max()))
        caps = np.full(len(rows), cap)
    for w, a in InteriorPoint(design, BoxQP.classifier(signs, caps), ridge=1.0).solutions():
        yield Solution("interior point", to_coef(w[:-1]), dual=_spread(a, rows, model.n))
    if isinstance(model, HardMarginSVM):  # the margin may be too thin to tell from none
        model.refute(_spread(signs * a, rows, model.n))


def _separating_cap(model: HardMarginSVM, design: Design, rows: Array) -> float | None:
    """A C under which the soft margin is the hard one. Raises InfeasibleError if there is none.

    Minimising the hinge loss alone either separates the classes, or ends with a dual point that
    is in both convex hulls. Any separator's ‖β‖² exceeds the optimum's, which is Σα.
    """
    signs = model.signs[rows]
    solver = InteriorPoint(design, BoxQP.classifier(signs, np.ones(len(rows))), ridge=0.0)
    duals: list[Array] = []
    for _ in solver.iterate():
        if (margin := (1 - signs * solver.e).min()) > 0.1:
            return 2 * float(solver.w[:-1] @ solver.w[:-1]) / margin**2
        duals = [solver.a, *duals[:5]]
    for a in duals:
        model.refute(_spread(signs * a, rows, model.n))
    return None


def _spread(values: Array, rows: Array, n: int) -> Array:
    full = np.zeros(n)
    full[rows] = values
    return full
