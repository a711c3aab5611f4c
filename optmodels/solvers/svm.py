"""The SVM fast paths: an interior point or dual descent on features, and block SMO on kernels."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from optmodels import memory
from optmodels.arrays import EPS, Array, or_one, read_only
from optmodels.design.factor import orthonormal
from optmodels.design.matrix import Design
from optmodels.errors import ConvergenceError, InputError
from optmodels.kernels.matrix import pivoted_cholesky
from optmodels.models.box_qp import BoxQP
from optmodels.models.machine import Machine
from optmodels.models.svm import HardMarginSVM
from optmodels.models.svr import Regressor, by_edge
from optmodels.solution import Solution
from optmodels.solvers.dual_descent import dual_descent
from optmodels.solvers.handover import by_clarabel
from optmodels.solvers.hard_margin import hard_margin
from optmodels.solvers.interior_point import InteriorPoint, balanced
from optmodels.solvers.linear import TALL, Linear
from optmodels.solvers.smo import BlockSMO

# Up to this many rows, SMO ends with an exact solve.
SMALL = 1000
# Columns past which descent is tried first, and past which Newton systems cost too much.
MANY_COLUMNS, MOST_COLUMNS = 150, 3000
# Operations that an interior point costs per n·p², and that descent costs per entry read.
INTERIOR_POINT_COST, DESCENT_COST = 40, 60
# The work at which SMO first pauses, per entry of K, and how often that is quadrupled.
FIRST_PAUSE, PAUSES = 1500, 7
MOST_FEATURE_ENTRIES, MOST_TWIN_ROWS = 2**27, 3000
# Passes of descent when nothing else could take over.
MOST_PASSES = 20000
# Entries of X up to which Clarabel, as the last resort, takes no more than seconds.
MOST_TWIN_ENTRIES = 10**5


def automatic(model: Machine, tol: float) -> Iterator[Solution]:
    problem = model.problem
    for solution in _of_box(model, problem, tol):
        yield solution
        if isinstance(model, Regressor) and model.closes(solution.dual):
            for closed in _of_box(model, model.closed, tol):
                yield replace(closed, dual=by_edge(closed.dual))
            break
    if model.featured and model.extent <= MOST_TWIN_ENTRIES and not problem.hard:
        with suppress(ConvergenceError, InputError):  # the best answer so far says more
            yield from by_clarabel("svm.primal", model)


def _of_box(model: Machine, problem: BoxQP, tol: float) -> Iterator[Solution]:
    if model.featured and problem.channels is None:
        yield from _featured(model, problem, tol)
    yield from smo(model, problem, tol)


def _featured(model: Machine, problem: BoxQP, tol: float) -> Iterator[Solution]:
    """The interior point, after descent if the columns are many and the rows sparse or few."""
    design, guess, band = model.feature_design, None, 0
    narrow = design.p <= min(MOST_COLUMNS, max(design.n, 100))
    tall = narrow and not design.sparse and design.n >= TALL * (design.p + 2)
    if design.p > MANY_COLUMNS and design.n > SMALL and not (tall or problem.hard):
        # Descent gets as long as the interior point would take on the rows near its margin.
        band = min(6 * design.p + len(problem) // 6, len(problem))
        passes = INTERIOR_POINT_COST * band * design.p**2 / (DESCENT_COST * design.entries)
        passes = min(passes, MOST_PASSES) if narrow else MOST_PASSES
        guess = yield from dual_descent(design, problem, model.f_unit, tol, passes)
    if narrow:
        yield from _on_features(model, problem, design, lambda w: w, guess, band)


def smo(model: Machine, problem: BoxQP, tol: float) -> Iterator[Solution]:
    """SMO crawls where K is nearly singular or C is huge. Whenever it has used as much work as an
    interior point would need on a factor of K, that is tried instead."""
    solver = BlockSMO(model.K, problem)
    solver.start(problem.start())
    aim, pauses, work = tol / 2, PAUSES, first_pause(model, problem)
    factored = bool(model.doubt)
    while pauses:
        while aim > 1e-6 * tol and solver.run(aim, work):
            yield Solution("smo", dual=polished(solver))
            # What is left is a small step, whose error in float32 is as much smaller.
            solver.start(solver.a, exactly=aim < tol / 2)
            aim /= 4
        entries = memory.allowance(8 * MOST_FEATURE_ENTRIES) // 8
        rank = min(
            int(np.sqrt(work / (INTERIOR_POINT_COST * len(problem)))), entries // len(problem)
        )
        if not factored and problem.channels is not None:
            columns = min(model.n, model.feature_design.p) if model.featured else model.n
            if model.n <= MOST_TWIN_ROWS and columns * problem.width <= rank:
                # A level for every row is more than the interior point's Gram matrix can hold.
                with suppress(InputError):  # no room for the twin, so SMO goes on
                    yield from by_clarabel("svm.primal", model)
                factored, pauses = True, 2
        elif not factored and (features := _features(model, rank, entries)) is not None:
            for solution in _on_features(model, problem, *features):
                yield solution if solution.coef is None else _implied(model, problem, solution)
            factored, pauses = True, 2
        solver.start(solver.a, exactly=True)
        work, pauses = 4 * work, pauses - 1
    yield Solution("smo", dual=solver.a)


def first_pause(model: Machine, problem: BoxQP) -> float:
    return (FIRST_PAUSE + 4 * model.K.cost) * max(len(problem), 100) ** 2


def polished(solver: BlockSMO) -> Array:
    if solver.n <= SMALL:
        solver.start(solver.a, exactly=True)
        solver.finish(attempts=30)
    return solver.a.copy()


ToCoef = Callable[[Array], Array | None]
"""From the weights of features to the model's coefficients, if it has any."""


def _features(model: Machine, rank: int, entries: int) -> tuple[Design, ToCoef] | None:
    """At most `rank` columns whose rows have the inner products K, if there are such."""
    design, weights = model.explicit, model.sample_weight
    if design is None or design.n * design.p > entries:
        factor = pivoted_cholesky(model.K, rank)
        return factor and (Design(read_only(factor[0]), weights, model.centred), lambda w: None)
    if min(design.n, design.p) > rank:
        return None
    if design.p <= design.n:
        return design, lambda w: w
    # Unlike K, a basis of the rows keeps columns of very different sizes apart.
    basis = orthonormal((rows := design.rows(slice(None))).T)
    return Design(read_only(rows @ basis), weights, model.centred), basis.dot


def _on_features(
    model: Machine,
    problem: BoxQP,
    design: Design,
    to_coef: ToCoef,
    guess: Array | None = None,
    band: int = 0,
) -> Iterator[Solution]:
    linear = Linear(design, problem, 1.0, len(problem.starts))
    if isinstance(model, HardMarginSVM):
        points = hard_margin(model, linear, to_coef)
    else:
        if guess is not None and problem.totals is not None:
            guess = linear.levelled(guess[: design.p])
        points = linear.solutions(guess, band)
    for w, a in chain(points, _without_margin(linear)):
        yield Solution("interior point", to_coef(w[: design.p]), dual=a)


def _implied(model: Machine, problem: BoxQP, solution: Solution) -> Solution:
    """Features too narrow to show in f take their weights from the dual point, which has them."""
    design, coef = model.feature_design, solution.coef
    implied = design.tdot(problem.by_row(solution.dual, design.n))
    unseen = np.abs(implied - coef) * design.norms <= EPS * np.abs(coef) @ design.norms / design.p
    return replace(solution, coef=np.where(unseen, implied, coef))


def _without_margin(linear: Linear) -> Iterator[tuple[Array, Array]]:
    """With no targets, β may be zero. That does not depend on the columns' units, and is easier to
    show when they are equal."""
    if not linear.box.target.any():
        equal = replace(linear, ridge=or_one(linear.design.norms**2))
        if (whole := equal.piecewise(np.arange(len(linear.box)))).affords_care:
            solver = InteriorPoint(whole)
            zero = np.zeros_like(solver.rough(0.0))
            yield zero, balanced(whole, zero, solver.a)
