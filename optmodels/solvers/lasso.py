"""The LASSO by penalty and by budget."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from optmodels.arrays import EPS, Array
from optmodels.models.penalised import Lasso
from optmodels.solution import Solution
from optmodels.solvers import direct
from optmodels.solvers.active_set import ActiveSet

NAME = "active set"
MOST_PIECES = 500


def lasso(model: Lasso, tol: float) -> Iterator[Solution]:
    data, budget = model.regression, model.budget
    lam = model.lam or 0.0
    if budget is not None or lam:
        solver = ActiveSet(data, model.penalty)
        if budget is None:
            b = solver.refine(lam, solver.follow(np.array([lam]))[0])
        else:
            lam, b = meet_budget(solver, budget, 2 * np.abs(solver.c).max())
        yield _solution(NAME, b, lam, budget)
    if not lam:
        for solution in direct.automatic(data, 0.0):
            yield _solution(solution.solver, np.ravel(solution.coef), lam, budget)


def _solution(solver: str, b: Array, lam: float, budget: float | None) -> Solution:
    if budget is None:
        return Solution(solver, b)
    return Solution(solver, within(b, budget), multipliers={"budget": lam})


def within(b: Array, budget: float) -> Array:
    size = np.abs(b).sum()
    return b * (budget / size) if size > budget else b


def meet_budget(solver: ActiveSet, budget: float, high: float) -> tuple[float, Array]:
    """The penalty, at most `high`, whose minimiser has this L1 norm; zero if none has.

    The norm is piecewise linear in the penalty, so Newton's method lands on it exactly once it is
    on the right piece. Steps are kept within a bracket, and short enough for a warm start to help.
    """
    low, lam, core = 0.0, high, solver.core
    piece: Any = None
    for _ in range(MOST_PIECES):
        b = solver.follow(np.array([lam]))[0]
        over = np.abs(b).sum() - budget
        low, high = (lam, high) if over > 0 else (low, lam)
        if not over or high - low <= 4 * EPS * high or np.array_equal(np.sign(b), piece):
            break
        slope = core.slope()
        rate = np.sign(core.b) @ slope
        newton = lam - over / rate if rate < 0 else high / 2
        # If this piece runs on to zero within the budget, that may be a least-squares solution.
        if not low and newton <= 0 and (core.b * (core.b - lam * slope) >= 0).all():
            end = solver.refine(0.0, solver.follow(np.zeros(1))[0])
            if np.abs(end).sum() <= budget:
                return 0.0, end
        if max(low, high / 8) <= newton <= high:
            lam, piece = newton, np.sign(b) if rate < 0 else None
        else:
            lam, piece = max(np.sqrt(low * high), high / 8), None
    # Rounding in lam leaves a little over, which the piece's own direction takes up.
    b, slope = solver.refine(lam, b), core.slope()
    if (rate := np.sign(core.b) @ slope) < 0:
        shift = (budget - np.abs(b).sum()) / rate
        b[core.columns] += shift * slope * (core.b != 0)
        lam = max(lam + shift, 0.0)
    return lam, b
