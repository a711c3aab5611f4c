"""Constrained least squares: find which constraints bind, then eliminate them.

The method of multipliers turns the rows into penalties, which leaves the active-set core a problem
with bounds alone. It only has to get near: the answer comes from an exact solve on the face found.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from optmodels.arrays import ROUNDING, Array, or_one
from optmodels.design.elimination import eliminate
from optmodels.design.factor import GRAM_CONDITION
from optmodels.design.substitution import substitute
from optmodels.errors import InputError
from optmodels.models.constrained import ConstrainedLeastSquares
from optmodels.models.penalty import Penalty
from optmodels.solution import Solution
from optmodels.solvers import direct
from optmodels.solvers.active_set import Quadratic
from optmodels.solvers.conflict import refute
from optmodels.solvers.ties import binds, tied

# The rows' weight against the data (heavier is faster, but costs the Gram matrix digits), and
# whether the data set the coefficients' units, or the constraints alone.
ATTEMPTS = ((1e3, True), (1e6, True), (1e3, False), (1e9, True), (1e7, False))
# A pull towards the last iterate, relative to the curvature, keeps flat directions in check.
PROXIMAL = 1e-11
ROUNDS, FACE_CHANGES = 30, 50
# Relative violations: near enough to show the face, and small enough to be rounding.
NEAR, MET = 1e-9, 1e-13


@dataclass
class Point:
    """Coefficients, and the multipliers of the rows followed by that of the budget."""

    b: Array
    dual: Array


def constrained(model: ConstrainedLeastSquares, tol: float) -> Iterator[Solution]:
    limits = model.constraints
    if (limits.lower > limits.upper).any():
        refute(limits)
    if limits.only_rows and not len(limits.limits):
        for solution in direct.automatic(model.regression, model.ridge):
            yield Solution(solution.solver, np.ravel(solution.coef), dual=np.zeros(1))
    elif not len(limits.limits) and model.l1_budget is None:
        yield from _within_bounds(model)
    for solution, feasible in _candidates(model, ATTEMPTS):
        if feasible:
            yield from _shortest(model, solution, tol)
        else:
            refute(limits)
        yield solution


def _within_bounds(model: ConstrainedLeastSquares) -> Iterator[Solution]:
    """Bounds alone need only the active-set core, if the Gram matrix keeps its digits."""
    limits, p, factor = model.constraints, model.design.p, model.regression.factor()
    if factor is None or factor.rank < p or factor.amplification > GRAM_CONDITION:
        return
    G, (c,) = model.regression.gram
    G, origin = G + model.ridge * np.eye(p), np.clip(0.0, limits.lower, limits.upper)
    low, high = limits.lower - origin, limits.upper - origin
    core = Quadratic(Penalty(p, lower=low, upper=high), p, model.unit, np.ascontiguousarray(G))
    core.state.c[:] = c - G @ origin
    (move,) = core.follow(np.ones(1))
    b = np.where(move <= low, limits.lower, np.where(move >= high, limits.upper, origin + move))
    yield Solution("active set", b, dual=np.zeros(1))


def _candidates(
    model: ConstrainedLeastSquares, attempts: Sequence[tuple[float, bool]]
) -> Iterator[tuple[Solution, bool]]:
    """Ever more careful answers, and whether each is known to meet the constraints."""
    limits = model.constraints
    point = Point(np.zeros(model.design.p), np.zeros(len(limits.limits) + 1))
    name = "null space" if limits.only_rows else "active set"
    for stiffness, by_data in attempts:
        units = model.units if by_data else limits.own_units
        if not (limits.only_rows and limits.is_equality.all()):
            point = _approach(model, point, stiffness, units)
        for graded in (False, True):
            exact, feasible = Faces(model, units, graded).settle(point)
            yield Solution(name, exact.b, dual=exact.dual), feasible
    yield Solution("active set", point.b, dual=point.dual), False


def _shortest(model: ConstrainedLeastSquares, optimum: Solution, tol: float) -> Iterator[Solution]:
    """The optimum of least norm, if the given point is one of several."""
    R = _root(model)
    if model.ridge or len(R) == model.design.p or not model.judge(optimum, tol).certificate.ok:
        return
    if (found := tied(model, R, optimum.coef, optimum.dual)) is None:
        return
    free, problem = found
    for solution, _ in _candidates(problem, ATTEMPTS[:2]):
        if problem.judge(solution, tol).certificate.ok:
            b = optimum.coef.copy()
            b[free] = solution.coef
            if model.l1_budget is not None:  # a speck of the wrong sign would be taken at its word
                b[(np.abs(b) <= MET * model.units) & (optimum.coef == 0)] = 0.0
            # On an exact fit, a speck of a multiplier counts against a row that has gone slack.
            yield replace(optimum, coef=b, dual=optimum.dual * binds(model, optimum.dual))
            yield replace(optimum, coef=b)


def _root(model: ConstrainedLeastSquares) -> Array:
    """R with RᵀR = X̃ᵀSX̃, and as many rows as that has rank."""
    if (factor := model.regression.factor()) is None:
        raise InputError(
            "This sparse X is too large to factorise, which ConstrainedLeastSquares needs. "
            'Use fewer columns, or solver="clarabel".'
        )
    return factor.R if factor.basis is None else factor.R @ factor.basis.T


def _approach(
    model: ConstrainedLeastSquares, start: Point, stiffness: float, units: Array
) -> Point:
    """The method of multipliers, over moves v ≥ 0 or ≤ 0 away from the feasible b nearest zero."""
    limits, p = model.constraints, model.design.p
    origin = np.clip(0.0, limits.lower, limits.upper)
    column, low, high = np.arange(p), limits.lower - origin, limits.upper - origin
    rows, room = limits.rows, limits.limits - limits.rows @ origin
    if np.isfinite(limits.budget):  # b = b⁺ + b⁻ makes the budget one more row
        rises, falls = np.flatnonzero(high > 0), np.flatnonzero(low < 0)
        column, signs = np.r_[rises, falls], np.r_[np.ones(len(rises)), -np.ones(len(falls))]
        low, high = np.where(signs > 0, 0, low[column]), np.where(signs > 0, high[column], 0)
        rows, room = (
            np.r_[rows[:, column], [signs]],
            np.r_[room, limits.budget - np.abs(origin).sum()],
        )
    m, q = len(room), len(column)
    size = max(model.unit, (units * model.curvature).max())
    widths = or_one(np.linalg.norm(rows * units[column], axis=1))
    weights = size * stiffness**0.5 / widths
    M, target = rows * weights[:, None], room * weights

    G, (c,) = model.regression.gram
    G = G + model.ridge * np.eye(p)
    G, c = G[np.ix_(column, column)], (c - G @ origin)[column]
    # An inequality gets a slack variable, and joins the problem, only once it has been violated.
    is_equality = np.arange(m) < limits.equalities
    dual = start.dual[:m] / (2 * weights)
    used, core, v = is_equality | (dual > 0), None, np.zeros(q)
    for _ in range(ROUNDS):
        if core is None:
            A = np.c_[M[used], np.eye(used.sum())[:, limits.equalities :]]
            slacks = np.zeros(A.shape[1] - q)
            H = scipy.linalg.block_diag(G, np.diag(slacks)) + A.T @ A
            tether = PROXIMAL * H.diagonal()
            H += np.diag(tether)
            box = Penalty(len(H), lower=np.r_[low, slacks], upper=np.r_[high, slacks + np.inf])
            core = Quadratic(box, len(H), size + np.linalg.norm(target[used] - dual[used]))
            core.extend(np.arange(len(H)), H, np.zeros(len(H)))
        core.state.c[:] = np.r_[c, slacks] + (target - dual)[used] @ A + tether * core.b
        (found,) = core.follow(np.ones(1))
        v, step = found[:q], A @ found - target[used]
        dual[used] += step
        dual[np.flatnonzero(used & ~is_equality)[found[q:] > 0]] = 0.0
        over = np.where(used, 0.0, M @ v - target)
        if over.max(initial=0.0) > 0:
            used[np.argsort(-over)[: min((over > 0).sum(), max(p, used.sum()))]], core = True, None
        elif np.abs(step).max(initial=0.0) <= NEAR * size * stiffness**0.5:
            break
    b = origin + np.bincount(column, v, p)
    for bound in (limits.lower, limits.upper):
        np.copyto(b, bound, where=np.abs(b - bound) <= ROUNDING * (np.abs(b) + np.abs(origin)))
    return Point(b, np.r_[2 * weights * dual, [0.0] * (len(start.dual) - m)])


class Faces:
    """Exact solves with some coefficients fixed and some rows held as equalities."""

    def __init__(self, model: ConstrainedLeastSquares, units: Array, graded: bool) -> None:
        """`graded` eliminates by substitution, which is slower but takes any scales."""
        self.model, self.limits, self.units, self.graded = model, model.constraints, units, graded
        self.R = _root(model)

    def settle(self, point: Point) -> tuple[Point, bool]:
        """From the face that a point shows to the optimal one; also says if it ends feasible."""
        limits, b, dual = self.limits, point.b.copy(), point.dual.copy()
        always = np.r_[limits.is_equality, False]
        held, signs = always | (dual > 0), np.sign(b)
        fixed = (b <= limits.lower) | (b >= limits.upper) | (held[-1] & (b == 0))
        bounds = np.r_[limits.limits, limits.budget]
        for change in range(FACE_CHANGES + len(b)):
            rows, before = np.r_[limits.rows, [signs]], b.copy()
            dual[~held] = 0.0
            force, noise = self._solve(b, dual, np.flatnonzero(~fixed), rows, bounds, held)
            over = np.r_[limits.rows @ b, np.abs(b).sum()] - bounds
            broken = np.where(always, np.abs(over), over) > MET * np.abs(rows) @ (
                np.abs(b) + self.units
            )
            low = np.where(held[-1] & (signs > 0), np.maximum(limits.lower, 0), limits.lower)
            high = np.where(held[-1] & (signs < 0), np.minimum(limits.upper, 0), limits.upper)
            inside = np.clip(b, low, high)
            if (inside != b).any() or (broken & ~held).any():
                # Go only as far as the first obstacle, and hold on to it.
                room = np.maximum(bounds - np.r_[limits.rows @ before, np.abs(before).sum()], 0.0)
                with np.errstate(divide="ignore", invalid="ignore"):
                    to_bound = np.where(inside != b, (inside - before) / (b - before), np.inf)
                    to_row = np.where(broken & ~held, room / (room + over), np.inf)
                length = max(min(to_bound.min(), to_row.min()), 0.0)
                b = np.where(to_bound <= length, inside, before + length * (b - before))
                held |= to_row <= length
                signs = np.where(b != 0, np.sign(b), signs)
                fixed |= (to_bound <= length) | (held[-1] & (signs == 0))
                continue
            movable = fixed & np.where(force > 0, b < limits.upper, b > limits.lower)
            pulls = (np.abs(force) - dual[-1] * (b == 0) - noise) * self.units * movable
            gains = np.r_[pulls, -dual * (held & ~always) * (np.abs(rows) @ self.units)]
            if gains.max() <= 0:
                break
            # Letting go of all at once is quick, but only one at a time is sure to make progress.
            released, idle = np.split(gains > 0 if change < 3 else gains == gains.max(), [len(b)])
            fixed, held = fixed & ~released, held & ~idle
            signs = np.where(released & (b == 0), np.sign(force), signs)
        return Point(b, dual), not broken.any()

    def _solve(
        self, b: Array, dual: Array, free: Array, rows: Array, bounds: Array, held: Array
    ) -> tuple[Array, Array]:
        """Move b[free] and dual[held] least to the face's optimum.

        Returns minus the Lagrangian's gradient, and its rounding error.
        """
        model, units = self.model, self.units[free]
        data, root = model.regression, np.sqrt(model.ridge)
        widths = or_one(np.linalg.norm(rows[held][:, free] * units, axis=1))
        C, costs = rows[held][:, free] * units / widths[:, None], model.curvature[free] * units
        inverse, null = substitute(C, costs) if self.graded else eliminate(C)
        A = self.R[:, free] * units
        A = np.r_[A, np.diag(root * units)] if root else A
        reduced = A @ null
        lengths = np.linalg.norm(np.abs(A) @ np.abs(null), axis=0)
        _, values, Vt = scipy.linalg.svd(reduced / or_one(lengths), full_matrices=False)
        keep = values > ROUNDING * max(A.shape)
        half = null @ (Vt[keep].T / values[keep] / or_one(lengths)[:, None])

        def force() -> Array:
            gradient = model.design.gradients(b[None], data.Y)[0][0] - model.ridge * b
            return 2 * gradient - dual[held] @ rows[held]

        left = force()
        for _ in range(8 if self.graded else 3):  # later rounds remove the first one's rounding
            move = inverse @ ((bounds[held] - rows[held] @ b) / widths)
            move += half @ ((units * left[free] / 2 - (A @ move) @ A) @ half)
            b[free] += units * move
            left = force()
            change = (units * left[free]) @ inverse / widths
            dual[held] += change
            left -= change @ rows[held]
        terms = model.curvature * data.noise(b[None]) + ROUNDING * np.abs(dual) @ np.abs(rows)
        return left, 2 * terms
