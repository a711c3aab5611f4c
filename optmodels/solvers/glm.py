"""glmnet's models: one fit, a path on a grid, and the default path with its early end."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optmodels.arrays import EPS, Array
from optmodels.design.condensed import Condensed
from optmodels.design.matrix import Design
from optmodels.design.scatter import Scatter
from optmodels.errors import InputError
from optmodels.models.block_loss import BlockLoss
from optmodels.models.glmnet import GLMNet
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.solution import Solution
from optmodels.solvers.batch import Batch, LinearScores
from optmodels.solvers.block_newton import BlockNewton, follower_for
from optmodels.solvers.faint import faint, under_faint_penalty
from optmodels.solvers.glm_grid import STOPPED, default_grid, path_end, unpenalised_fit
from optmodels.solvers.handover import by_clarabel
from optmodels.solvers.orthogonal import orthogonal
from optmodels.solvers.pathwise import MARGIN, Trace, trace_path


def glm(model: GLMNet, tol: float) -> Iterator[Solution]:
    """A single fit goes well past the tolerance, which costs Newton's method a step or two."""
    problem, start = _condensed(model), None
    large = problem.classes * (math.prod(model.shape) if model.condensed else model.X.size) > 1e5
    for accuracy in [MARGIN * tol] * large + [1e-4 * tol, 1e-7 * tol]:
        follower = follower_for(problem, accuracy, start)
        trace = follower.follow(np.array([model.lam]))
        if _lost_in_rounding(model, trace.B[0]):
            b, level = unpenalised_fit(problem, tol)
            yield _solution(model, Trace(b[None], level[None], trace.solver))
        yield from under_faint_penalty(problem, model.lam or 0.0, trace.B[0], tol)
        yield _solution(model, trace)
        problem, start = model.problem, (trace.B[0], trace.levels[0])
        if problem.penalty.size > 1 and follower.stalled:
            break
    if model.lam and model.l1_ratio < 1:
        yield _solution(model, _with_specks(problem, trace, model.lam))
    if problem.regression is not None and not model.family.several:
        for b in orthogonal(problem.regression, problem.penalty, model.lam or 0.0, trace.B[0]):
            yield Solution("orthogonal active set", b)
    # If the unpenalised columns fit exactly, a penalty near rounding cannot pull the others back.
    if model.lam and not model.factors.all():
        start = unpenalised_fit(problem, 1e-6 * tol)
        yield _solution(
            model, follower_for(problem, 1e-7 * tol, start).follow(np.array([model.lam]))
        )
    # Descent crawls on nearly dependent columns; an interior point does not.
    if problem.penalty.size > 1:
        yield from by_clarabel("glm.glmnet", model)


def _lost_in_rounding(model: GLMNet, b: Array) -> bool:
    """Whether the penalty is too small for a solver to have preferred the unpenalised columns."""
    if model.factors.all() or not model.lam:
        return False
    penalty = model.problem.penalty
    paid = model.lam * (penalty.l1 @ np.abs(b) + penalty.l2 @ b**2)
    return bool(0 < paid < EPS**0.5 * model.null_deviance)


def _with_specks(problem: PenalisedLoss, trace: Trace, lam: float) -> Trace:
    """A ridge term can outweigh a narrow column so far that a solver takes its pull for rounding.
    Such coefficients leave η as it is, so that one step settles them all."""
    b, penalty, norms = trace.B[0], problem.penalty, problem.norms
    settled = penalty.step(b, problem.gradient(b, trace.levels[0]), lam, norms)
    return replace(trace, B=np.where(norms**2 < EPS**0.5 * lam * penalty.l2, settled, b)[None])


def glm_path(model: GLMNet, name: str, values: Any, tol: float) -> Batch:
    problem, default = _condensed(model), values is None
    lams = default_grid(model, problem, tol) if default else values
    if problem.regression is None and tol >= 1e-6 and _rounds_well(problem.design):
        problem = replace(problem, rounded=True)
    order = np.argsort(-lams, kind="stable")
    capped = model.cuts_paths

    def enough(B: Array, losses: Any) -> bool:
        return bool(
            path_end(model, B if capped else None, model.explained(losses) if default else None)[1]
        )

    stop = enough if default or capped else None
    if isinstance(problem, BlockLoss):
        trace = BlockNewton(problem, MARGIN * tol).follow(lams[order], stop)
    else:
        trace = trace_path(problem, MARGIN * tol, lams[order], stop)
    B, levels, order = trace.B, trace.levels, order[: len(trace.B)]
    if default and (problem.penalty.l1 > 0).any():  # at the first penalty, only rounding moves them
        B[0, problem.penalty.l1 > 0] = 0.0
    points = model.examine(B, levels, lams[order], tol)
    if len(failed := np.flatnonzero(~(points.audit.errors <= tol))):
        careful = follower_for(model.problem, 1e-2 * tol, (B[failed[0]], levels[failed[0]]))
        again = careful.follow(points.lams[failed])
        B[failed] = again.B
        points.overwrite(failed, model.examine(again.B, again.levels, points.lams[failed], tol))
    length, note = path_end(model, B if capped else None, points.explained if default else None)
    if (length := length if note else len(B)) == 0:
        raise InputError(
            f"Even the largest lam, {lams.max():g}, uses more columns than the caps allow."
        )
    kept = np.argsort(order[:length])
    pick = slice(length) if (np.diff(kept) > 0).all() else kept
    coefs, intercepts = points.coefs[pick], points.intercepts[pick]
    return Batch(
        partial(_fit, model, points, trace.solver, tol, kept),
        coefs,
        intercepts,
        np.where(faint(problem, points.lams, B), np.inf, points.audit.errors)[pick],
        LinearScores(coefs, intercepts),
        df=np.count_nonzero(coefs if coefs.ndim == 2 else coefs.any(axis=2), axis=1),
        values=points.lams[pick],
        explained=points.explained[pick],
        note=(note or STOPPED) if length < len(lams) else "",
    )


def _solution(model: GLMNet, trace: Trace) -> Solution:
    coefs, intercepts = model.outward(trace.B, trace.levels)
    return Solution(trace.solver, coefs[0], None if model.problem.regression else intercepts[0])


def _rounds_well(design: Design) -> bool:
    """Large columns are read twice as fast in float32, whose errors many rows average out."""
    fits = design.norms[design.norms > 0].min(initial=1.0) > 1e-15 and design.norms.max() < 1e15
    return not design.sparse and design.n >= 200 and design.entries >= 2**18 and bool(fits)


def _fit(model: GLMNet, points: Any, solver: str, tol: float, kept: Array, i: int) -> Any:
    return model.fit_at(points, solver, tol, kept[i])


def _condensed(model: GLMNet) -> PenalisedLoss:
    """Descent reads every row at every sweep, so tall responses are first cut to a few rows."""
    problem, (n, p) = model.problem, model.X.shape
    if problem.regression is None or problem.classes == 1 or n < 3 * (p + problem.classes):
        return problem
    if model.design.entries < 3 * p * p or model.lam == 0 or model.condensed:
        return problem
    weights = model.design.weights if model.design.weighted else None
    source = Condensed(
        Scatter.of(model.X, problem.regression.Y.T, weights), model.columns, (problem.classes,)
    )
    small = GLMNet(source, None, "mgaussian", intercept=model.intercept)
    return replace(small.problem, penalty=problem.penalty)
