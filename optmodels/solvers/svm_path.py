"""An SVM at many values of C: on a grid by warm starts, or at every knot of its exact path."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from optmodels import memory
from optmodels.arrays import ROUNDING, Array
from optmodels.errors import InputError
from optmodels.kernels.matrix import stored
from optmodels.models.box_qp import BoxQP
from optmodels.models.machine import Machine
from optmodels.progress import Bar
from optmodels.solution import Solution
from optmodels.solvers.batch import Batch, KernelScores, of_fits
from optmodels.solvers.smo import BlockSMO
from optmodels.solvers.svm import first_pause, polished

# Rows up to which the exact path, which has a few knots for each and holds K, is followed.
MOST_ROWS = 5000
# Matrices of Q's size that it holds: about two knots a variable, and sixteen vectors a knot.
KNOT_COPIES = 32
# The exact path ends where α·K has grown this large, and rounding leaves f only nine digits.
LAST = 1e6
# Conditions that hold this closely, relative to their terms, are met together.
TIE = 1e-9


def svm_path(model: Machine, name: str, values: Any, tol: float) -> Batch | None:
    # An interior point gains nothing from a warm start, but all values share the features.
    if (model.featured and model.explicit and not isinstance(values, str)) or name != "C":
        return None
    if isinstance(values, str):
        values, duals, note = _knots(model)
        points = _judged(model, values, duals, tol)
    else:
        points, note = _warm(model, values, tol), ""
    fits = [point.fit for point in points]
    batch = replace(
        of_fits(fits, np.array([len(fit.support) for fit in fits])), values=values, note=note
    )
    if model.featured or points[0].weights.ndim > 1:
        return batch
    # One expansion serves every point's predictions.
    V = np.stack([point.weights for point in points], axis=1)
    return replace(batch, scores=KernelScores(model.expansion(V), batch.intercepts))


class Point(NamedTuple):
    """A fit, with the rows' weights and, under an exact kernel, K times those."""

    fit: Any
    weights: Array
    f: Any


def _judged(model: Machine, values: Array, duals: list[Array], tol: float) -> list[Point]:
    """One pass over K serves every point's certificate."""
    models = [model.replace(C=C) for C in values]
    problems = [each.problem for each in models]
    duals = [problem.feasible(a) for problem, a in zip(problems, duals, strict=True)]
    weights = [problems[0].by_row(a, model.n) for a in duals]
    F: Any = [None] * len(values)
    if not model.featured:
        V = np.stack(weights, axis=1)
        F = model.K.symmetric_times(V.reshape(model.n, -1)).reshape(V.shape).swapaxes(0, 1)
    return [
        Point(each.judge_feasible(problem, Solution("smo", dual=a), tol, f), v, f)
        for each, problem, a, v, f in zip(models, problems, duals, weights, F, strict=True)
    ]


def _warm(model: Machine, values: Array, tol: float) -> list[Point]:
    """From the smallest C up. A point that SMO does not reach is left to fail its certificate."""
    order, duals, reached = np.argsort(values), [np.empty(0)] * len(values), []
    problem = model.replace(C=values[order[0]]).problem
    solver = BlockSMO(model.K, problem)
    solver.start(problem.start())
    work, last = first_pause(model, problem), values[order[0]]
    with Bar("Path") as bar:
        for i in bar.over(order.tolist()):
            solver.rescale(model.replace(C=values[i]).problem, values[i] / last)
            converged, last = solver.run(tol / 2, work), values[i]
            duals[i], work = (polished(solver), work) if converged else (solver.a.copy(), 0.0)
            reached += [i] * converged
    points = _judged(model, values, duals, tol)
    # A large C magnifies float32's error. From the certificate's gradient only a small step is
    # left, whose own error is as much smaller.
    if drifted := [i for i in reached if not points[i].fit.certificate.ok]:
        for i in drifted:
            solver.rescale(problem := model.replace(C=values[i]).problem, 1.0)
            solver.resume(points[i].fit.dual, problem.pick(points[i].f))
            solver.run(tol / 2, first_pause(model, problem))
            duals[i] = solver.a.copy()
        mended = _judged(model, values[drifted], [duals[i] for i in drifted], tol)
        for i, point in zip(drifted, mended, strict=True):
            points[i] = point
    return points


def _knots(model: Machine) -> tuple[Array, list[Array], str]:
    """Hastie, Rosset, Tibshirani and Zhu's path: α is linear in C until a row meets the margin, or
    one on it reaches a bound.

    At each knot the direction solves a small BoxQP over the rows on the margin, which settles ties,
    duplicate rows and singular kernels alike.
    """
    rates = model.replace(C=1.0).problem
    if model.n <= MOST_ROWS:
        # Under an exact kernel, each knot's fit also keeps its own support vectors.
        width = 0 if model.featured else model.kernel.points(model.X).size / model.n
        count, copies = len(rates), KNOT_COPIES + 2 * width
        memory.require_room(
            count, count, 'The matrix of C="knots"', "Give a grid of values.", copies
        )
    if reason := f"there are over {MOST_ROWS} rows" if model.n > MOST_ROWS else model.doubt:
        raise InputError(f'C="knots" is not available, as {reason}; give a grid of values.')
    K = model.K.toarray()
    Q = K[np.ix_(rates.rows, rates.rows)] + (rates.totals is None)
    size, reach = Q.diagonal().max() or 1.0, rates.upper - rates.lower
    C = 1e-3 * model.f_unit / (size * reach.sum())
    solver = BlockSMO(stored(K), rates.scaled(C))
    solver.run(1e-12, 1e5 * len(rates) ** 2)
    solver.finish(attempts=100)
    a, level = solver.a, 0.0 if rates.totals is None else rates.best_levels(solver.e)[0]
    values, duals, last, note = [], [], None, "rounding hides the knots past this C"
    for _ in range(50 * len(rates) + 100):
        e = rates.target - Q @ a - level
        lower, upper, noise = (
            C * rates.lower,
            C * rates.upper,
            TIE * model.f_unit + 100 * ROUNDING * size * np.abs(a).sum(),
        )
        at_lower, at_upper = a <= lower + TIE * C * reach, a >= upper - TIE * C * reach
        on_margin = (np.abs(e) <= noise) | ~(at_lower | at_upper)
        d, rise = _direction(K, Q, rates, a / C, on_margin, at_lower, at_upper)
        if last is None or np.abs(d - last).max() > 1e3 * TIE * reach.max():
            values.append(C)
            duals.append(np.where(at_lower, lower, np.where(at_upper, upper, a)))
        change, last = -(Q @ d) - rise, d
        change[np.abs(change) <= 100 * ROUNDING * size * (np.abs(d).sum() + reach.max())] = 0.0
        with np.errstate(divide="ignore", invalid="ignore"):
            steps = [
                np.where(~on_margin & (e * change < 0), -e / change, np.inf),
                np.where(
                    ~at_upper & (d > rates.upper + TIE * reach),
                    (upper - a) / (d - rates.upper),
                    np.inf,
                ),
                np.where(
                    ~at_lower & (d < rates.lower - TIE * reach),
                    (lower - a) / (d - rates.lower),
                    np.inf,
                ),
            ]
        if np.isinf(step := np.min(steps)):
            note = ""
            break
        if (C + step) * size * reach.max() > LAST * model.f_unit:
            break
        C, level = C + step, level + step * rise
        a = np.clip(a + step * d, C * rates.lower, C * rates.upper)
    return np.array(values), duals, note


def _direction(
    K: Array, Q: Array, rates: BoxQP, d: Array, on_margin: Array, at_lower: Array, at_upper: Array
) -> tuple[Array, float]:
    """da/dC and the level's slope, from a feasible d. Rows off the margin keep to their bounds."""
    d = np.where(at_upper, rates.upper, np.where(at_lower, rates.lower, d))
    if not len(moving := np.flatnonzero(on_margin)):
        return d, 0.0
    box = replace(
        rates.take(moving, d[moving]),
        lower=np.where(at_lower, rates.lower, -np.inf)[moving],
        upper=np.where(at_upper, rates.upper, np.inf)[moving],
        target=-Q[moving] @ (d * ~on_margin),
    )
    solver = BlockSMO(stored(K), box, Q[np.ix_(moving, moving)])
    solver.start(d[moving])
    solver.finish(attempts=100)
    d[moving], e, free = solver.a, solver.e, box.free(solver.a)
    if rates.totals is None:
        return d, 0.0
    # With no free variable the level may lie anywhere in an interval; it takes a finite end.
    if free.any():
        return d, float(e[free].mean())
    low = solver.a <= box.lower
    return d, float(e[low].max() if low.any() else e.min())
