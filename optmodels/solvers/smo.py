"""Block SMO for a BoxQP whose kernel matrix is too large to hold."""

import numpy as np

from optmodels import compiled
from optmodels.arrays import EPS, ROUNDING, Array
from optmodels.design.factor import cholesky, solve_upper
from optmodels.kernels.matrix import ALL, KernelMatrix
from optmodels.solvers.box_qp import BoxQP

BLOCK = 512
# SMO steps in a block, per variable, before the other variables get their turn.
STEPS_PER_VARIABLE = 20
# What one step costs per variable of the block, in the operations of a matrix product.
STEP_COST = 50


class BlockSMO:
    """The iterate `a`, with e = target − Ka. `work` counts operations."""

    def __init__(self, K: KernelMatrix, problem: BoxQP) -> None:
        self.exact, self.problem = K, problem
        self.a, self.e = np.zeros(len(problem.target)), problem.target.copy()
        self.whole = K.block() if len(self.a) <= BLOCK else None
        self.K = K if self.whole is not None else K.rounded()
        self.block = np.empty(0, dtype=int)
        self.work = 0.0

    def restart(self, a: Array) -> None:
        """Go on from `a` in float64, with the gradient computed afresh."""
        self.K, self.a = self.exact, a.copy()
        self.e = self.problem.target - self.K.symmetric_times(a)

    def run(self, tol: float, work: float) -> bool:
        """Iterate until the relative gap is within tol, or `work` is reached; says which."""
        while True:
            rising, falling = self._candidates()
            violation = rising.max() - falling.min()
            if violation <= ROUNDING or self._gap(rising.max(), falling.min()) <= tol:
                return True
            if self.work > work:
                return False
            self._move(self._select(rising, falling), violation / 10)

    def _candidates(self) -> tuple[Array, Array]:
        """e where `a` may rise, and e where it may fall."""
        a, e, problem = self.a, self.e, self.problem
        return np.where(a < problem.upper, e, -np.inf), np.where(a > problem.lower, e, np.inf)

    def _gap(self, top: float, bottom: float) -> float:
        a, problem = self.a, self.problem
        if np.isinf(problem.upper).any():
            return top - bottom
        free = problem.free(a)
        e = self.e - (self.e[free].mean() if free.any() else (top + bottom) / 2)
        gap = (np.where(e > 0, problem.upper, problem.lower) - a) @ e
        return float(gap / (abs(a @ (problem.target + self.e)) / 2 + EPS * gap or 1.0))

    def _select(self, rising: Array, falling: Array) -> Array:
        """The last block's free variables, and the worst violators on either side."""
        if self.whole is not None:
            return np.arange(len(self.a))
        kept = self.block[self.problem.free(self.a)[self.block]][-BLOCK // 2 :]
        rising[kept], falling[kept] = -np.inf, np.inf
        count = (BLOCK - len(kept)) // 2
        new = np.union1d(
            np.argpartition(-rising, count)[:count], np.argpartition(falling, count)[:count]
        )
        self.block = np.concatenate([kept, np.setdiff1d(new, kept, assume_unique=True)])
        return self.block

    def _move(self, block: Array, tol: float) -> None:
        K = self.K.block(block, block) if self.whole is None else self.whole
        a, e, box = self.a[block], self.e[block], self.problem.take(block)
        most = STEPS_PER_VARIABLE * len(block)
        steps = compiled.smo.solve_block(K, e, a, box.lower, box.upper, tol, most)
        self.work += (steps + 200) * (len(block) + 100) * STEP_COST
        change = a - self.a[block]
        moved = np.flatnonzero(change)
        self.a[block] = a
        if self.whole is None:
            self.e -= self.K.take(ALL, block[moved]).times(change[moved])
            self.work += (len(self.a) * len(moved) + K.size) * max(self.K.cost, 50)
        else:
            self.e = e

    def finish(self, attempts: int) -> bool:
        """Newton steps on the free variables, which are exact once the bounds' pattern is right."""
        for _ in range(attempts):
            if len(free := np.flatnonzero(self.problem.free(self.a))) > 1:
                columns = self.exact.block(ALL, free) if self.whole is None else self.whole[:, free]
                a = _newton(columns[free], self.e[free], self.a[free], self.problem.take(free))
                self.e -= columns @ (a - self.a[free])
                self.a[free] = a
            rising, falling = self._candidates()
            violation = rising.max() - falling.min()
            noise = ROUNDING * (1 + np.abs(self.a) @ np.abs(self.exact.diagonal))
            if violation <= noise:
                return True
            self._move(self._select(rising, falling), violation / 100)
        return False


def _newton(K: Array, e: Array, a: Array, box: BoxQP) -> Array:
    """Maximise over the free variables with their sum fixed, stopping at the first bound."""
    # On Σδ = 0 a constant added to K changes nothing, and it makes the matrix definite.
    size = np.abs(K.diagonal()).max()
    if (R := cholesky(K + size, ROUNDING * len(K) * size)) is None:
        return a
    step = np.zeros(len(a))
    ones = solve_upper(R, np.ones(len(a)), 1)
    for _ in range(2):  # the second round removes the effect of the raised diagonal
        rest = e - K @ step
        z = solve_upper(R, rest - rest.mean(), 1)
        step += solve_upper(R, z - ones * (ones @ z) / (ones @ ones))
    step -= step.mean()
    stops = np.where(step > 0, box.upper, box.lower)
    room = np.divide(stops - a, step, out=np.full(len(a), np.inf), where=step != 0)
    length = min(1.0, room.min())
    return np.where(room <= length, stops, a + length * step)
