"""Mehrotra's interior point for piecewise-linear losses of a linear function, with an exact finish.

Eliminating the rows' variables leaves a Newton matrix that is a weighted Gram matrix, so that an
iteration costs n·p², and their number hardly depends on the data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import compiled, progress
from optmodels.arrays import EPS, ROUNDING, Array, Matrix, dense, is_sparse, or_one, squared_norms
from optmodels.design.columns import for_loops, weighted_gram
from optmodels.design.elimination import eliminate
from optmodels.design.factor import cholesky, triangularise

MOST_ITERATIONS, USUAL = 200, 50
# The share of the way to the boundary that a step may go. Past the usual number of steps they may
# be cycling, and shorter ones bring them back towards the centre.
DAMPING = 0.9995, 0.8
# Relative gaps at which the bounds' pattern is worth trying, and past which steps are only noise.
NEAR, CONVERGED = 1e-6, 1e-14
# How far a finished point may miss a condition, relative to its terms.
SLOP = 1e-11
# Entries in a dense block of rows past which it is not factored, for an exact finish or with care.
MOST_FREE = 2**25
# The shares by which the Newton matrix's diagonal is raised, in turn, until it can be factored.
JITTERS = (4 * EPS, 1e-13, 1e-10, 1e-7)
# The n·p² up to which a compiled loop forms and factors that matrix.
SMALL = 1.5e6


@dataclass(frozen=True)
class Piecewise:
    """Minimise ½·Σ ridge·w² + totals·w + Σ max(upper·e, lower·e), where e = target − Aᵀw.

    The dual point has lower ≤ a ≤ upper and Aa = ridge·w + totals.
    """

    A: Matrix
    target: Array
    lower: Array
    upper: Array
    ridge: Array
    totals: Array

    @property
    def affords_care(self) -> bool:
        """Whether A is small enough to be factored by QR."""
        return len(self.target) * len(self.ridge) <= MOST_FREE


class InteriorPoint:
    """The iterates w and a, with e = target − Aᵀw and the relative `gap`.

    A `careful` one factors the Newton matrix by QR, which does not square its condition number.
    """

    def __init__(self, problem: Piecewise, w: Array | None = None, careful: bool = False) -> None:
        self.problem, self.careful, n = problem, careful, len(problem.target)
        self.w = np.zeros(len(problem.ridge)) if w is None else w.copy()
        self.e = e = problem.target - self.w @ problem.A
        ranges, lower, upper = problem.upper - problem.lower, problem.lower, problem.upper
        room = np.abs(e).mean() or 1.0
        # Zero is dual feasible wherever it is inside the box.
        above = np.where((lower < 0) & (upper > 0), -lower, ranges / 2)
        self.point = np.array(
            [above, ranges - above, np.maximum(-e, 0) + room, np.maximum(e, 0) + room]
        )
        self.a, self.heading, self.gap = np.empty(n), np.zeros(n), np.inf

    def iterate(self) -> Iterator[None]:
        """Take steps until they stop helping, pausing before each."""
        problem, loops, n = self.problem, compiled.barrier, len(self.a)
        A, ridge, root, work = for_loops(problem.A), problem.ridge, np.empty(n), np.empty((7, n))
        tied, floor, side = bool(ridge.any()), 0.0, problem.totals
        # With no targets the objective is −½‖β‖², however large |a|·|e| is beside it.
        aimed = bool(problem.target.any())
        by_norm = self.careful and tied and not aimed
        # An objective of zero must end too; under a ridge term a true one can be tiny.
        least = EPS**2 if tied and (aimed or self.careful) else EPS
        for steps in range(MOST_ITERATIONS):
            progress.beat()
            if self.careful:  # updates keep the rounding errors of e's first, larger values
                self.e = problem.target - self.w @ problem.A
            total, size = loops.weigh(
                self.point, problem.lower, problem.upper, self.e, self.a, root
            )
            if tied:
                size = size * (not by_norm) + (pull := ridge * self.w) @ self.w
                side = pull + problem.totals
            floor = floor or (size + total) * least
            if not size < np.inf:
                return
            self.gap = total / (size + floor or 1.0)
            yield
            if not self.gap > CONVERGED or (R := self._factor(root, work[0])) is None:
                return
            state = self.point, self.a, root, self.w, self.e, self.heading, work
            if not loops.step(A, R.T, side, tied, total, DAMPING[steps > USUAL], *state):
                return

    def _factor(self, root: Array, scratch: Array) -> Array | None:
        """R with RᵀR = A·diag(root²)·Aᵀ + diag(ridge)."""
        A, ridge = self.problem.A, self.problem.ridge
        if not self.careful:
            if not is_sparse(A) and A.size * len(A) <= SMALL:
                L = np.zeros((len(A), len(A)))
                if compiled.barrier.factor(A, root, ridge, JITTERS[0], scratch, L):
                    return L.T
            return positive_factor(weighted_gram(A, None, root), ridge)
        Z = dense(A) * root
        floor = np.sqrt(ridge + ROUNDING**2 * or_one(squared_norms(Z)))
        return np.asfortranarray(triangularise(np.concatenate([Z.T, np.diag(floor)])))

    def rough(self, gap: float) -> Array:
        """w, once the gap is this small."""
        for _ in self.iterate():
            if self.gap < gap:
                break
        return self.w

    def solutions(self) -> Iterator[tuple[Array, Array]]:
        """(w, a): exact if the bounds' pattern can be read off, and else the last iterates."""
        near: list[tuple[Array, Array]] = []
        for _ in self.iterate():
            if self.gap < NEAR:
                if (exact := self.finish()) is not None:
                    yield exact
                near = [(self.w.copy(), self._rounded()), *near[:4]]
        for w, a in [*near, (self.w, self.a)]:
            yield w, balanced(self.problem, w, a) if self.careful else a

    def _rounded(self) -> Array:
        """`a`, on the bound wherever the predictor would go over half of the way to it."""
        lower, upper = self.problem.lower, self.problem.upper
        return np.where(self.heading > 0.5, upper, np.where(self.heading < -0.5, lower, self.a))

    def finish(self) -> tuple[Array, Array] | None:
        """Solve the optimality conditions with the bounds' pattern fixed; None if it is wrong."""
        problem, ridge = self.problem, self.problem.ridge
        a, w = self._rounded(), self.w.copy()
        free = np.flatnonzero(np.abs(self.heading) <= 0.5)
        if len(free) * len(w) > MOST_FREE:
            return None
        mass, reach = np.abs(a).sum() or 1.0, np.abs(problem.target).mean()
        scale = or_one(np.sqrt(squared_norms(problem.A) / len(a) + ridge * (reach or 1.0) / mass))
        A, curvature = dense(problem.A[:, free]).T / scale, ridge / scale**2
        inverse, null = eliminate(A)
        bend = (null.T * curvature) @ null
        along_null = (
            null @ scipy.linalg.pinvh(bend, check_finite=False) @ null.T if bend.any() else None
        )
        for _ in range(2):  # the second round removes the first one's rounding
            force = (problem.A @ a - ridge * w - problem.totals) / scale
            move = inverse @ (problem.target[free] - A @ (w * scale))
            if along_null is not None:
                move += along_null @ (force - curvature * move)
            w += move / scale
            a[free] += (curvature * move - force) @ inverse
        e = problem.target - w @ problem.A
        slop = SLOP * (np.abs(problem.target) + np.abs(w) @ scale)
        if (((e > slop) & (a < problem.upper)) | ((e < -slop) & (a > problem.lower))).any():
            return None
        a = np.clip(a, problem.lower, problem.upper)
        for bound in (problem.lower, problem.upper):
            a[free[np.abs(a - bound)[free] <= ROUNDING * np.abs(a[free]).max(initial=0.0)]] = np.nan
            np.copyto(a, bound, where=np.isnan(a))
        unbalanced = np.abs(problem.A @ a - ridge * w - problem.totals) / scale > SLOP * mass
        return None if unbalanced.any() else (w, a)


def balanced(problem: Piecewise, w: Array, a: Array) -> Array:
    """`a`, moved to meet Aa = ridge·w + totals; each entry in proportion to its room."""
    A = dense(problem.A)
    for _ in range(3):
        room = np.minimum(a - problem.lower, problem.upper - a)
        room = np.minimum(room, np.abs(a).max())
        scale = or_one(np.sqrt(squared_norms(Z := A * room)))
        short = (problem.ridge * w + problem.totals - A @ a) / scale
        if not np.isfinite(short).all():
            break
        move = room * scipy.linalg.lstsq(Z / scale[:, None], short, check_finite=False)[0]
        a = np.clip(a + move, problem.lower, problem.upper)
    return a


def positive_factor(H: Array, ridge: Array) -> Any:
    """Cholesky of H + diag(ridge), with the diagonal raised as far as rounding makes necessary."""
    diagonal = or_one(H.diagonal() + ridge)
    for jitter in JITTERS:
        H.flat[:: len(H) + 1] = diagonal * (1 + jitter)
        if (R := cholesky(H)) is not None:
            return R
    return None
