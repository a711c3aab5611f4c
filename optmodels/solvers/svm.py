"""The SVM fast paths: an interior point on features, and block SMO on kernels."""

from collections.abc import Iterator

import numpy as np

from optmodels.arrays import Array, read_only
from optmodels.design.matrix import Design
from optmodels.kernels.matrix import pivoted_cholesky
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


def automatic(model: Classifier, tol: float) -> Iterator[Solution]:
    if model.linear and model.design.p <= min(MOST_COLUMNS, max(model.n, 100)):
        yield from interior_point(model, tol)
    yield from smo(model, tol)


def interior_point(model: Classifier, tol: float) -> Iterator[Solution]:
    rows, design = np.flatnonzero(model.weights), model.design
    if len(rows) < model.n:
        design = model.restrict(rows).design
    for w, a in _on_features(model, design, rows):
        yield Solution("interior point", w[:-1], dual=_spread(a, rows, model.n))


def smo(model: Classifier, tol: float) -> Iterator[Solution]:
    """SMO crawls where K is nearly singular or C is huge. Whenever it has used as much work as an
    interior point would need on a factor of K, that is tried instead."""
    rows = np.flatnonzero(model.weights)
    n, K = len(rows), model.K if len(rows) == model.n else model.K.take(rows, rows)
    solver = BlockSMO(K, BoxQP.classifier(model.signs[rows], model.caps[rows]))
    aim, factored = tol / 2, bool(model.doubt)
    for pause in range(PAUSES):
        work = 4**pause * (FIRST_PAUSE + 4 * K.cost) * max(n, 100) ** 2
        while aim > 1e-6 * tol and solver.run(aim, work):
            if n <= SMALL:
                solver.restart(solver.a)
                solver.finish(attempts=30)
            yield Solution("smo", dual=_spread(solver.a, rows, model.n))
            solver.restart(solver.a)
            aim /= 4
        most = min(int(np.sqrt(work / (INTERIOR_POINT_COST * n))), MOST_FEATURE_ENTRIES // n)
        if not factored and (L := pivoted_cholesky(K, most)) is not None:
            factored = True
            for _, a in _on_features(model, Design(read_only(L), None, centred=True), rows):
                yield Solution("interior point", dual=_spread(a, rows, model.n))
        solver.restart(solver.a)
    yield Solution("smo", dual=_spread(solver.a, rows, model.n))


def _on_features(model: Classifier, design: Design, rows: Array) -> Iterator[tuple[Array, Array]]:
    signs, caps = model.signs[rows], model.caps[rows]
    if isinstance(model, HardMarginSVM):
        if (cap := _separating_cap(model, design, rows)) is None:
            return
        caps = np.full(len(rows), cap)
    yield from InteriorPoint(design, BoxQP.classifier(signs, caps), ridge=1.0).solutions()


def _separating_cap(model: HardMarginSVM, design: Design, rows: Array) -> float | None:
    """A C under which the soft margin is the hard one. Raises InfeasibleError if there is none.

    Minimising the hinge loss alone either separates the classes, or ends with a dual point that
    is in both convex hulls. Any separator's ‖β‖² exceeds the optimum's, which is Σα.
    """
    signs = model.signs[rows]
    solver = InteriorPoint(design, BoxQP.classifier(signs, np.ones(len(rows))), ridge=0.0)
    duals = []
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
