"""The SVM fast paths: an interior point or dual descent on features, and block SMO on kernels."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np

from optmodels import compiled, progress
from optmodels.arrays import EPS, Array, or_one, read_only, squared_norms
from optmodels.design.columns import for_loops
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.errors import InputError
from optmodels.kernels.cache import allowance
from optmodels.kernels.matrix import pivoted_cholesky
from optmodels.models.box_qp import BoxQP
from optmodels.models.machine import Machine
from optmodels.models.svm import HardMarginSVM
from optmodels.solution import Solution
from optmodels.solvers.handover import by_clarabel
from optmodels.solvers.interior_point import InteriorPoint, balanced
from optmodels.solvers.linear import Linear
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
# Passes of descent when nothing else could take over, and the entries read between returns.
MOST_PASSES, PATIENCE = 20000, 1e8


def automatic(model: Machine, tol: float) -> Iterator[Solution]:
    problem = model.problem
    if model.featured and problem.channels is None:
        design = model.feature_design
        narrow = design.p <= min(MOST_COLUMNS, max(design.n, 100))
        guess, band = None, 0
        if design.p > MANY_COLUMNS and design.n > SMALL and not isinstance(model, HardMarginSVM):
            # Descent gets as long as the interior point would take on the rows near its margin.
            band = min(6 * design.p + len(problem) // 6, len(problem))
            passes = INTERIOR_POINT_COST * band * design.p**2 / (DESCENT_COST * design.entries)
            guess = yield from dual_descent(
                model, problem, tol, min(passes, MOST_PASSES) if narrow else MOST_PASSES
            )
        if narrow:
            yield from _on_features(model, problem, design, lambda w: w, guess, band)
    yield from smo(model, problem, tol)


def dual_descent(
    model: Machine, problem: BoxQP, tol: float, passes: float
) -> Generator[Solution, None, Array]:
    """Returns the coefficients and levels that it reached."""
    design, free_sums = model.feature_design, problem.totals is None
    if model.low_rank:  # centring would cost a copy, and the dual point is the same without it
        X = design.X
    else:
        X = design.shifted() if design.sparse else design.rows(slice(None))
    X = X if design.sparse else np.ascontiguousarray(X)
    sizes, a = squared_norms(X), problem.start()
    box = np.column_stack([problem.target, problem.lower, problem.upper, sizes[problem.rows]])
    w, levels = problem.by_row(a, design.n) @ X, np.zeros((2, len(problem.starts)))
    stiffness = 1.0 if free_sums else 0.05 * sizes.mean() or 1.0
    order, state, rows = np.arange(len(a)), np.array([len(a), 1]), for_loops(X)
    left, visits = passes * len(a), int(PATIENCE * design.n / design.entries) + len(a)
    for accuracy in tol * model.f_unit * np.array([100, 15, 2, 0.2, 1e-2, 1e-4]):
        converged = False
        while left > 0 and not converged:
            converged = compiled.dual_descent.descend(
                rows, problem.rows, problem.groups, box, a, w, levels, stiffness, free_sums, order,
                state, accuracy, int(min(visits, left)) + 1,
            )  # fmt: skip
            progress.beat()
            left -= visits * (not converged)
        if not converged:
            break
        yield Solution("dual descent", dual=a.copy())
    return np.r_[w, levels[int(free_sums)]]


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
            solver.start(solver.a, exactly=True)
            aim /= 4
        entries = allowance(8 * MOST_FEATURE_ENTRIES) // 8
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
            yield from _on_features(model, problem, *features)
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
    # Unlike K, a basis of the rows keeps columns of very different sizes apart.
    basis = Regression(design, model.weights).basis if design.p > design.n else None
    if basis is None or not basis.size:
        return design, lambda w: w
    return Design(read_only(design.rows(slice(None)) @ basis), weights, model.centred), basis.dot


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
        points = _separate(model, linear)
    else:
        if guess is not None and problem.totals is not None:
            guess = linear.levelled(guess[: design.p])
        points = linear.solutions(guess, band)
    for w, a in chain(points, _without_margin(linear)):
        yield Solution("interior point", to_coef(w[: design.p]), dual=a)


def _without_margin(linear: Linear) -> Iterator[tuple[Array, Array]]:
    """With no targets, β may be zero. That does not depend on the columns' units, and is easier to
    show when they are equal."""
    if not linear.box.target.any():
        equal = replace(linear, ridge=or_one(linear.design.norms**2))
        if (whole := equal.piecewise(np.arange(len(linear.box)))).affords_care:
            solver = InteriorPoint(whole)
            zero = np.zeros_like(solver.rough(0.0))
            yield zero, balanced(whole, zero, solver.a)


def _separate(model: HardMarginSVM, linear: Linear) -> Iterator[tuple[Array, Array]]:
    """The hard margin as a soft one whose C is large enough. Raises InfeasibleError if none is."""
    problem = linear.box
    cap, a = _separating_cap(model, linear)
    if cap is not None:
        # Multipliers any larger show hulls that are a rounding error apart.
        if model.explicit is None:
            cap = min(cap, 1 / (EPS * model.K.diagonal.max()))
        for w, a in replace(linear, box=_capped(problem, cap)).solutions():
            yield w, a
    model.refute(problem.by_row(np.abs(a), model.n), last_resort=True)


def _capped(problem: BoxQP, cap: float) -> BoxQP:
    return replace(
        problem, lower=np.maximum(problem.lower, -cap), upper=np.minimum(problem.upper, cap)
    )


def _separating_cap(model: HardMarginSVM, linear: Linear) -> tuple[float | None, Array]:
    """A C under which the soft margin is the hard one, if one is found, and the last dual point.

    Minimising the hinge loss alone either separates the classes, or ends with a dual point that
    is in both convex hulls. Any separator's ‖β‖² exceeds the optimum's, which is Σα.
    """
    problem = linear.box
    hinge = replace(linear, box=_capped(problem, 1.0), ridge=0.0).piecewise(np.arange(len(problem)))
    for careful in (False, True)[: 1 + hinge.affords_care]:
        solver = InteriorPoint(hinge, careful=careful)
        duals: list[Array] = []
        for _ in solver.iterate():
            if (margin := (1 - problem.target * solver.e).min()) > 0.1:
                return 2 * float(solver.w[:-1] @ solver.w[:-1]) / margin**2, solver.a
            duals = [np.abs(solver.a), *duals[:5]]
        for alpha in duals:
            model.refute(problem.by_row(alpha, model.n))
    return None, solver.a
