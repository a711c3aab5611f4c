"""Quantile regression by the interior point, ending at a vertex."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from optmodels.arrays import Array, dense, or_one
from optmodels.design.elimination import eliminate
from optmodels.design.factor import solve_upper
from optmodels.design.regression import Regression
from optmodels.models.quantile import QuantileRegression
from optmodels.solution import Solution
from optmodels.solvers.batch import Batch, of_fits
from optmodels.solvers.interior_point import SLOP
from optmodels.solvers.linear import Linear

# A penalised problem starts from this many columns, and admits others as they are pulled in.
FEW_COLUMNS = 60
# The share of the largest useful penalty under which the interior point may not resolve one.
FAINT = 1e-10


def quantile(
    model: QuantileRegression, tol: float, earlier: Solution | None = None, band: int = 0
) -> Iterator[Solution]:
    """`earlier` is the solution at a nearby quantile or penalty; `band` is as for `Linear`."""
    design, box = model.design, model.problem
    # No dual point pulls a column harder than this, so any larger penalty has the same solution.
    top = 2 * design.norms.max() * design.total**0.5 or 1.0
    lam = min(model.lam, top)
    if 0 < lam < FAINT * top and design.p >= len(box) - model.intercept:
        # A fit that is exact stays optimal as the penalty falls, with its dual point in proportion.
        for firm in (top * FAINT**0.5, 2 * top * FAINT):
            found = next(quantile(model.replace(lam=firm), tol))
            yield replace(found, dual=found.dual * lam / firm)
    whole = Linear(design, box, 0.0, int(model.intercept), lam)
    if model.lam:
        yield _by_columns(model, whole, earlier)
    start = None if earlier is None else whole.levelled(earlier.coef)
    if not model.lam or design.p <= 3000:
        if design.p < design.n or model.lam:
            w, a = next(whole.solutions(start, band))
            yield _solution(model, whole, w, a)
        # The Newton matrix squares the condition number, and has no answer for dependent columns.
        if not model.lam and (factor := Regression(design, model.y).factor()) is not None:
            basis = solve_upper(factor.R, np.eye(factor.rank))
            basis = basis if factor.basis is None else factor.basis @ basis
            whole = replace(whole, basis=basis if factor.rank else np.zeros((design.p, 1)))
        for w, a in whole.solutions():
            yield _solution(model, whole, w, a)
    if 0 < lam < FAINT * top:  # too small to be resolved
        yield from quantile(model.replace(lam=0.0), tol)


def _by_columns(model: QuantileRegression, whole: Linear, earlier: Solution | None) -> Solution:
    """Solve on some columns, and add those whose gradient exceeds the penalty, until none does."""
    design, box = model.design, whole.box
    used = np.zeros(design.p, dtype=bool) if earlier is None else earlier.coef != 0
    a = np.where(box.target > 0, box.upper, box.lower) if earlier is None else earlier.dual
    found = None
    while True:
        pulls = np.abs(design.tdot(box.by_row(a, design.n))) * ~used
        if found is not None and not (pulls > model.lam * (1 + SLOP)).any():
            return found
        used[np.argsort(-pulls)[: max(FEW_COLUMNS, used.sum() // 2)]] = True
        part = whole if used.all() else replace(whole, design=design.subset(np.flatnonzero(used)))
        found, coef = _solution(model, part, *next(part.solutions())), np.zeros(design.p)
        coef[used], found.coef, a = found.coef, coef, found.dual


def _solution(model: QuantileRegression, linear: Linear, w: Array, a: Array) -> Solution:
    design, n, p = linear.design, len(linear.box), linear.p
    if linear.l1:  # a coefficient whose own variable is free is exactly zero
        w[:p] *= np.abs(a[n:]) >= linear.l1
    exact = linear.box.rows[np.flatnonzero(linear.box.free(a[:n]))[: 4 * len(w)]]
    rows = (
        (design.rows(exact) / or_one(design.norms))[:, (w[:p] != 0) | (not linear.l1)]
        if linear.basis is None
        else np.empty((0, p))
    )
    if eliminate(np.c_[rows * design.total**0.5, np.ones((len(rows), linear.levels))]).null.size:
        w = _vertex(linear, w)
    b = linear.coef(w)
    intercept = w[-1] - (design.shift if design.sparse else design.centre) @ b + model.baseline
    return Solution("interior point", b, intercept if model.intercept else 0.0, a[:n])


def _vertex(linear: Linear, w: Array) -> Array:
    """Cross the optimal face until as many residuals or coefficients are zero as can be.

    The objective is constant on the face, so each step goes along the null space of the zeros so
    far, to the nearest new one.
    """
    design, p, w = linear.design, linear.p, w.copy()
    spreads = np.r_[
        design.norms if linear.basis is None else np.ones(p), [design.total**0.5] * linear.levels
    ]
    scale, target, idle = (
        or_one(spreads) / design.total**0.5,
        linear.box.target,
        np.empty((0, len(w))),
    )
    for _ in range(len(w)):
        e = linear.errors(w)
        size = np.abs(w) @ scale
        zero = np.abs(e) <= 10 * SLOP * (np.abs(target) + size)
        rows = (
            dense(replace(linear, l1=0.0).piecewise(np.flatnonzero(zero)[: 2**24 // len(w)]).A).T
            / scale
        )
        pinned = np.flatnonzero((w[:p] == 0) & bool(linear.l1))
        if not (null := eliminate(np.r_[rows, np.eye(len(w))[pinned], idle]).null).size:
            break
        d = null[:, 0] / scale
        d[pinned] = 0.0
        change = target - linear.errors(d)
        moves = ~zero & (np.abs(change) > 1e3 * SLOP)
        shrinks = np.flatnonzero((w[:p] * d[:p] != 0) & bool(linear.l1))
        steps = np.r_[e[moves] / change[moves], -w[shrinks] / d[shrinks]]
        if not len(steps):  # dependent columns: this direction changes nothing
            idle = np.r_[idle, null[:, :1].T]
            continue
        nearest = np.abs(steps).argmin()
        w += steps[nearest] * d
        if nearest >= moves.sum():
            w[shrinks[nearest - moves.sum()]] = 0.0
    return w


def quantile_path(model: QuantileRegression, name: str, values: Array, tol: float) -> Batch:
    """In order, each from its neighbour: a close quantile moves only the rows between the two."""
    fits: list = [None] * len(values)
    earlier, last, (n, p) = None, 0.0, (len(model.rows), model.design.p + 1)
    for i in np.argsort(-values):
        each = model.replace(**{name: values[i]})
        band = (
            int(4 * (n * p) ** 0.5 + n * abs(values[i] - last)) if earlier and name == "tau" else 0
        )
        earlier, last = (
            next(quantile(each, tol, earlier, band if band**3 < 10 * p * n * n else 0)),
            values[i],
        )
        fits[i] = each.judge(earlier, tol)
    return of_fits(fits, np.array([np.count_nonzero(fit.coef) for fit in fits]))
