"""Dual coordinate descent for a linear SVM with many columns."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial

import numpy as np

from optmodels import compiled, progress
from optmodels.arrays import Array, Matrix, read_only
from optmodels.design.columns import for_loops
from optmodels.design.matrix import Design
from optmodels.kernels.products import Linear
from optmodels.models.box_qp import BoxQP
from optmodels.solution import Solution
from optmodels.solvers.smo import HELD, BlockSMO

# The passes between returns to Python, where the aim is set anew, and the most entries they read.
PASSES, PATIENCE = 4, 1e8
# The violation, in f's unit, from which it is plain which rows are near the margin.
ROUGH = 0.1
# The rows near the margin are copied if they are a quarter of all, or have only so many entries.
FEW_ENTRIES = 2**20
# The gap is about this share (0.01 to 0.06) of the violation times the free variables' caps.
GAP_SHARE = 0.04
# The gaps that are aimed for in turn, as multiples of tol.
AIMS = (1, 0.25, 0.05, 1e-2, 1e-4)


def dual_descent(
    design: Design, problem: BoxQP, unit: float, tol: float, passes: float
) -> Generator[Solution, None, Array]:
    """`unit` is f's. Returns the coefficients and levels that it reached."""
    descent = Descent(design, problem, passes)
    rough = not design.sparse and descent.run(lambda: ROUGH * unit)
    if rough and (a := _near_margin(design, problem, descent.a, ROUGH * unit)) is not None:
        yield Solution("dual descent", dual=a)
    for aim in AIMS:
        if not descent.run(partial(descent.violation_for, aim * tol, unit)):
            break
        yield Solution("dual descent", dual=descent.a.copy())
    return descent.primal()


class Descent:
    """The iterate `a`, with the sums over it that `compiled.dual_descent.descend` keeps."""

    def __init__(self, design: Design, problem: BoxQP, passes: float) -> None:
        self.problem, self.rows, self.free_sums = problem, _rows(design), problem.totals is None
        self.mean = mean = design.rest
        tilts = design.dot(mean) + mean @ mean / 2 if mean.any() else np.zeros(design.n)
        sizes = np.empty(design.n)
        compiled.dual_descent.squares(self.rows, np.ones(design.p), sizes)
        sizes = np.maximum(sizes - 2 * tilts, 0.0)
        self.box = np.column_stack(
            [problem.target, problem.lower, problem.upper, *map(problem.pick, (sizes, tilts))]
        )
        self.a = a = problem.start()
        self.w, self.sums = np.zeros(design.p), np.array([a.sum(), a @ self.box[:, 4]])
        if a.any():
            self.w += design.tdot(problem.by_row(a, design.n)) + a.sum() * mean
        self.levels = np.zeros((2, len(problem.starts)))
        self.stiffness = 1.0 if self.free_sums else 0.05 * sizes.mean() or 1.0
        self.order, self.state = np.arange(len(a)), np.array([len(a), 1])
        self.left = passes * len(a)
        self.visits = min(PASSES * len(a), int(PATIENCE * design.n / design.entries) + len(a))

    def run(self, violation: Callable[[], float]) -> bool:
        """Go on until no violation exceeds this, or the passes are used up; says which."""
        problem = self.problem
        while self.left > 0:
            progress.beat()
            if compiled.dual_descent.descend(
                self.rows, problem.rows, problem.groups, self.box, self.a, self.w, self.sums,
                self.levels, self.stiffness, self.free_sums, self.order, self.state, violation(),
                int(min(self.visits, self.left)) + 1,
            ):  # fmt: skip
                return True
            self.left -= self.visits
        return False

    def violation_for(self, gap: float, unit: float) -> float:
        """The violation at which the relative gap should be this; `unit` is f's."""
        problem, beta = self.problem, self.primal()[: len(self.w)]
        objective = abs(problem.target @ self.a - beta @ beta / 2)
        caps = (problem.upper - problem.lower) @ problem.free(self.a)
        return float(gap * (objective / (GAP_SHARE * caps) if caps and objective else unit))

    def primal(self) -> Array:
        return np.r_[self.w - self.sums[0] * self.mean, self.levels[int(self.free_sums)]]


def _rows(design: Design) -> Matrix:
    """X less any large offsets, in place if it is stored by rows."""
    X = design.X
    if design.sparse:
        return for_loops(design.shifted())
    if design.shift.any() or X.dtype not in (np.float32, np.float64) or X.strides[1] > X.itemsize:
        X = np.ascontiguousarray(design.shifted())
    return read_only(X)


def _near_margin(design: Design, problem: BoxQP, a: Array, width: float) -> Array | None:
    """The optimum over the variables within `width` of the margin, if they are few. Descent spends
    most of its time on them, and SMO on their Gram matrix ends exactly."""
    a, most = problem.feasible(a), min(HELD, max(design.n // 4, FEW_ENTRIES // design.p))
    if np.count_nonzero(free := problem.free(a)) > most:
        return None
    e = problem.target - problem.pick(design.dot(design.tdot(problem.by_row(a, design.n))))
    e -= a.sum() if problem.totals is None else problem.spread(problem.best_levels(e))
    chosen = np.flatnonzero(free | (np.abs(e) < width) | (problem.slackness(a, e) > 0))
    if not 0 < len(chosen) <= most:
        return None
    part = problem.take(chosen, a[chosen])
    K = Linear().among(design.rows(part.rows))
    solver = BlockSMO(K, replace(part, rows=np.arange(len(chosen))))
    solver.a, solver.e = a[chosen], e[chosen]
    solver.run(0.0, 1e4 * len(chosen) ** 2, width / 1000)
    solver.finish(attempts=5)
    a[chosen] = solver.a
    return a
