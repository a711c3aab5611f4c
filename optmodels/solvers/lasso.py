"""The LASSO by penalty and by budget, on a grid or at its knots."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optmodels.arrays import EPS, Array
from optmodels.design.regression import Regression
from optmodels.models.penalised import Lasso
from optmodels.solution import Solution
from optmodels.solvers import direct
from optmodels.solvers.batch import Batch
from optmodels.solvers.engines import Exact
from optmodels.solvers.faint import faint, under_faint_penalty
from optmodels.solvers.knots import events, knots
from optmodels.solvers.orthogonal import orthogonal
from optmodels.solvers.pathwise import MARGIN, Follower, trace_path
from optmodels.solvers.ridge_path import penalised_batch

MOST_PIECES = 500


def lasso(model: Lasso, tol: float) -> Iterator[Solution]:
    lam, budget = model.lam or 0.0, model.budget
    for accuracy in (MARGIN * tol, 1e-4 * tol) if budget is not None or lam else ():
        follower = Follower(model.problem, accuracy)
        if budget is None:
            trace = follower.follow(np.array([lam]))
            yield from under_faint_penalty(follower.problem, lam, trace.B[0], tol)
            yield Solution(trace.solver, trace.B[0])
        else:
            lam, b = meet_budget(follower, budget, _largest(follower))
            yield Solution(Exact.name, b, multipliers={"budget": lam})
    if lam and budget is None:
        for b in orthogonal(model.regression, model.penalty, lam, trace.B[0]):
            yield Solution("orthogonal active set", b)
    if not lam and budget and b.any():  # least squares on these columns, without their Gram matrix
        used = np.flatnonzero(b)
        part = Regression(model.design.subset(used), model.regression.Y[0])
        b = np.zeros(len(b))
        b[used] = np.ravel(next(direct.automatic(part, 0.0)).coef)
        yield Solution(Exact.name, _within(b, budget), multipliers={"budget": 0.0})
    if not lam:
        for solution in direct.automatic(model.regression, 0.0):
            b = np.ravel(solution.coef)
            yield Solution(
                solution.solver,
                b if budget is None else _within(b, budget),
                multipliers={"budget": 0.0},
            )


def lasso_path(model: Lasso, name: str, values: Any, tol: float) -> Batch:
    follower, budgets = Follower(model.problem, MARGIN * tol), None
    if isinstance(values, str):
        lams, B = knots(model, follower, _largest(follower))
        solver = Exact.name
    elif name == "lam":
        lams, order = values, np.argsort(-values, kind="stable")
        trace = trace_path(follower.problem, follower.tol, lams[order])
        B, solver = (
            trace.B if (np.diff(order) > 0).all() else trace.B[np.argsort(order)],
            trace.solver,
        )
    else:
        budgets, lams, B = values, np.empty(len(values)), np.empty((len(values), model.design.p))
        lam, solver = _largest(follower), Exact.name
        for i in np.argsort(budgets):
            lams[i], B[i] = meet_budget(follower, budgets[i], lam)
            lam = lams[i] or lam
    batch = penalised_batch(model, B, lams, budgets, np.count_nonzero(B, axis=1), solver, tol)
    if isinstance(values, str):
        at = lams if name == "lam" else model.size(B)
        return replace(batch, values=at, events=events(lams, B))
    if budgets is not None:
        return batch
    # Points under a faint penalty are left to `lasso`.
    return replace(batch, errors=np.where(faint(follower.problem, lams, B), np.inf, batch.errors))


def _largest(follower: Follower) -> float:
    """The least penalty that keeps every coefficient at zero."""
    return 2 * float(np.abs(follower.gradient()).max())


def _within(b: Array, budget: float) -> Array:
    size = np.abs(b).sum()
    return b * (budget / size) if size > budget else b


def meet_budget(follower: Follower, budget: float, high: float) -> tuple[float, Array]:
    """The penalty, at most `high`, whose minimiser has this L1 norm; zero if none has.

    The norm is piecewise linear in the penalty, so Newton's method lands on it exactly once it is
    on the right piece. Steps are kept within a bracket, and short enough for a warm start to help.
    """
    low, lam, last = 0.0, high, None
    signs: Any = None
    for _ in range(MOST_PIECES):
        b, slope = follower.tangent(lam)
        if exact := slope is not None:
            last = None
        else:  # the secant stands in for the derivative
            slope, last = (
                (b - last[1]) / (lam - last[0]) if last and last[0] != lam else 0 * b,
                (lam, b),
            )
        over, rate = np.abs(b).sum() - budget, np.sign(b) @ slope
        low, high = (lam, high) if over > 0 else (low, lam)
        met = (
            np.array_equal(np.sign(b), signs)
            if exact
            else abs(over) <= 1e-2 * follower.tol * budget
        )
        if met or not over or high - low <= 4 * EPS * high:
            break
        newton = lam - over / rate if rate < 0 else high / 2
        # If this piece runs on to zero within the budget, that may be a least-squares solution.
        if not low and newton <= 0 and (b * (b - lam * slope) >= 0).all():
            end = follower.follow(np.zeros(1)).B[0]
            if np.abs(end).sum() <= budget:
                return 0.0, end
        if max(low, high / 8) <= newton <= high:
            lam, signs = newton, np.sign(b) if rate < 0 else None
        else:
            lam, signs = max(np.sqrt(low * high), high / 8), None
    if exact and rate < 0:  # rounding in lam leaves a little over, which the piece takes up
        b, lam = b - over / rate * slope * (b != 0), max(lam - over / rate, 0.0)
    return lam, _within(b, budget)
