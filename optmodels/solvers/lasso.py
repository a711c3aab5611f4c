"""The LASSO by penalty and by budget, on a grid or at its knots."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from optmodels.arrays import EPS, Array
from optmodels.errors import ConvergenceError
from optmodels.models.penalised import Lasso
from optmodels.solution import Solution
from optmodels.solvers import direct
from optmodels.solvers.batch import Batch, Event
from optmodels.solvers.engines import Exact
from optmodels.solvers.orthogonal import orthogonal
from optmodels.solvers.pathwise import MARGIN, Follower, trace_path
from optmodels.solvers.ridge_path import penalised_batch

MOST_PIECES = 500
# Knots closer than this share of the penalty are one knot.
TIE = 1e-8


def lasso(model: Lasso, tol: float) -> Iterator[Solution]:
    lam, budget = model.lam or 0.0, model.budget
    for accuracy in (MARGIN * tol, 1e-4 * tol) if budget is not None or lam else ():
        follower = Follower(model.problem, accuracy)
        if budget is None:
            trace = follower.follow(np.array([lam]))
            yield Solution(trace.solver, trace.B[0])
        else:
            lam, b = meet_budget(follower, budget, _largest(follower))
            yield Solution(Exact.name, b, multipliers={"budget": lam})
    if lam and budget is None:
        for b in orthogonal(model.regression, model.penalty, lam, trace.B[0]):
            yield Solution("orthogonal active set", b)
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
        lams, B = _knots(model, follower)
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
    if not isinstance(values, str):
        return batch
    return replace(batch, values=lams if name == "lam" else model.size(B), events=_events(lams, B))


def _largest(follower: Follower) -> float:
    """The least penalty that keeps every coefficient at zero."""
    return 2 * float(np.abs(follower.gradient()).max())


def _within(b: Array, budget: float) -> Array:
    size = np.abs(b).sum()
    return b * (budget / size) if size > budget else b


def _piece(follower: Follower, lam: float) -> tuple[Array, Array | None]:
    """The minimiser at lam, and its derivative there if the engine has a factor to give it."""
    b, engine = follower.follow(np.array([lam])).B[0], follower.engine
    if not isinstance(engine, Exact):
        return b, None
    slope = np.zeros(len(b))
    slope[engine.variables] = engine.core.slope()
    return b, slope


def meet_budget(follower: Follower, budget: float, high: float) -> tuple[float, Array]:
    """The penalty, at most `high`, whose minimiser has this L1 norm; zero if none has.

    The norm is piecewise linear in the penalty, so Newton's method lands on it exactly once it is
    on the right piece. Steps are kept within a bracket, and short enough for a warm start to help.
    """
    low, lam, last = 0.0, high, None
    signs: Any = None
    for _ in range(MOST_PIECES):
        b, slope = _piece(follower, lam)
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


def _knots(model: Lasso, follower: Follower) -> tuple[Array, Array]:
    """Every penalty at which the path turns, down to zero, and the minimiser at each.

    Solving just below a knot settles which variables move, whatever ties there are. The piece then
    runs until a coefficient reaches zero, or another column's gradient reaches the penalty.
    """
    design, data = model.design, model.regression
    follower.exact_only = True
    lams, points = [_largest(follower)], [np.zeros(design.p)]
    while lams[-1]:
        if len(lams) > MOST_PIECES + 20 * min(design.n, design.p):
            raise ConvergenceError(
                f"rounding hides the knots below lam={lams[-1]:.3g}, as the columns are nearly "
                "dependent. Give a grid of values."
            )
        lam = lams[-1] * (1 - TIE)
        b, slope = _piece(follower, lam)
        assert slope is not None
        pair = design.gradients(np.array([b, slope]), np.array([data.Y[0], 0 * data.Y[0]]))[0]
        # On this piece the gradient is end + lam·turn, and the coefficients are last + lam·slope.
        turn, last = pair[1], b - lam * slope
        end = pair[0] - lam * turn
        noise = 16 * data.noise(np.abs(b) + np.abs(last))[0] * design.norms
        with np.errstate(divide="ignore", invalid="ignore"):
            enters = np.where(
                (slope == 0) & (np.abs(end) > noise), np.abs(end) / (0.5 - np.sign(end) * turn), 0.0
            )
            leaves = np.where(
                (last * b < 0) & (np.abs(last) * design.norms**2 > noise), -last / slope, 0.0
            )
        knot = min(max(enters.max(), leaves.max(), 0.0), lam)
        lams.append(knot)
        points.append(
            np.where((leaves >= knot * (1 - TIE)) & (leaves > 0), 0.0, last + knot * slope)
        )
        if not knot:
            points[-1][np.abs(last) * design.norms**2 <= noise] = 0.0
    return np.array(lams), np.array(points)


def _events(lams: Array, B: Array) -> list[Event]:
    """A piece moves the variables that are not zero at one of its ends."""
    moving = np.r_[np.zeros((1, B.shape[1]), bool), (B[:-1] != 0) | (B[1:] != 0)]
    knots, columns = np.nonzero(moving[1:] != moving[:-1])
    return [
        Event(float(lams[i]), int(j), "enters" if moving[i + 1, j] else "leaves")
        for i, j in zip(knots, columns, strict=True)
    ]
