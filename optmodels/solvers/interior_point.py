"""Mehrotra's interior point for piecewise-linear losses of a linear function, with an exact finish.

The problem is to minimise ½·ridge·‖w‖² + Σ max(upperᵢ·eᵢ, lowerᵢ·eᵢ) with e = target − X̃w − w₀,
whose dual is a BoxQP. Eliminating the rows' variables leaves a Newton matrix that is a weighted
Gram matrix, so an iteration costs n·p², and their number hardly depends on the data.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg

from optmodels import compiled
from optmodels.arrays import EPS, ROUNDING, Array, or_one
from optmodels.design.elimination import eliminate
from optmodels.design.factor import cholesky, solve_upper
from optmodels.design.matrix import Design
from optmodels.solvers.box_qp import BoxQP

MOST_ITERATIONS = 200
# The share of the way to the boundary that a step may go.
DAMPING = 0.9995
# Relative gaps at which the bounds' pattern is worth trying, and past which steps are only noise.
NEAR, CONVERGED = 1e-5, 1e-14
# How far a finished point may miss a condition, relative to its terms.
SLOP = 1e-11
# Entries in the dense block of free rows past which the exact finish is skipped.
MOST_FREE = 2**25


class InteriorPoint:
    """The iterates: w has the intercept last, and `a` is the dual point."""

    def __init__(self, design: Design, problem: BoxQP, ridge: float) -> None:
        self.design, self.problem = design, problem
        self.ridge = np.append(np.full(design.p, ridge), 0.0)
        self.w, self.e = np.zeros(design.p + 1), problem.target.copy()
        half, room = (problem.upper - problem.lower) / 2, np.abs(self.e).mean() or 1.0
        self.point = np.array(
            [half, half, np.maximum(-self.e, 0) + room, np.maximum(self.e, 0) + room]
        )
        self.gap = np.inf
        self.heading = np.zeros(design.n)

    @property
    def a(self) -> Array:
        above, below = self.point[:2]
        return np.where(above < below, self.problem.lower + above, self.problem.upper - below)

    def fitted(self, w: Array) -> Array:
        return self.design.dot(w[:-1]) + w[-1]

    def gather(self, v: Array) -> Array:
        return np.append(self.design.tdot(v), v.sum())

    def iterate(self) -> Iterator[None]:
        """Take steps until they stop helping, pausing before each with `gap` and `heading` set."""
        steps, n, point = compiled.barrier, self.design.n, self.point
        D, pull, move, aims = np.empty(n), np.empty(n), np.empty((3, n)), np.empty((2, n))
        reach, floor = np.empty(2, np.int64), 0.0

        def direction(
            side: Array, pull: Array, damping: float
        ) -> tuple[Array, Array, float, float]:
            dw = solve_upper(R, solve_upper(R, side - self.ridge * self.w, 1))
            change = self.fitted(dw)
            steps.direction(point, D, pull, change, aims, move, reach)
            box, other = damping / np.maximum(reach.view(float), damping)
            # A quadratic term ties w to a, so that both must take the same step.
            return (dw, change, *((min(box, other),) * 2 if self.ridge[0] else (box, other)))

        for _ in range(MOST_ITERATIONS):
            total, a, e = steps.curvature(point, D), self.a, self.e
            G, (sums, pulls) = self.design.gram(np.array([np.ones(n), e + a / D]), D)
            R = _positive_factor(np.block([[G, sums[:, None]], [sums, D.sum()]]), self.ridge)
            if R is None:
                return
            aims[:] = 0.0
            _, _, box, other = direction(np.append(pulls, D @ e + a.sum()), e, 1.0)
            self.heading = np.where(move[0] > 0, move[0] / point[1], move[0] / point[0])
            size = np.abs(a) @ np.abs(e) + self.ridge @ self.w**2
            floor = floor or EPS * size * (not self.ridge[0])
            self.gap = total / (size + floor or 1.0)
            yield
            if not self.gap > CONVERGED:
                return
            centring = (steps.complementarity(point, move, box, other) / total) ** 3
            steps.aim(point, move, e, centring * total / (2 * n), aims, pull)
            dw, change, box, other = direction(self.gather(D * pull + a), pull, DAMPING)
            if not np.isfinite(dw).all():
                return
            steps.advance(point, move, box, other)
            self.w = self.w + other * dw
            self.e = e - other * change

    def solutions(self) -> Iterator[tuple[Array, Array]]:
        """(w, a): exact if the bounds' pattern can be read off, and else the last iterates."""
        near = []
        for _ in self.iterate():
            if self.gap < NEAR:
                if (exact := self.finish()) is not None:
                    yield exact
                near.append((self.w, self._rounded()))
        yield from reversed(near)
        yield self.w, self.a

    def _rounded(self) -> Array:
        """`a`, on the bound wherever the predictor would go over half of the way to it."""
        lower, upper = self.problem.lower, self.problem.upper
        return np.where(self.heading > 0.5, upper, np.where(self.heading < -0.5, lower, self.a))

    def finish(self) -> tuple[Array, Array] | None:
        """Solve the optimality conditions with the bounds' pattern fixed; None if it is wrong."""
        design, problem, ridge = self.design, self.problem, self.ridge
        a, w = self._rounded(), self.w.copy()
        free = np.flatnonzero(np.abs(self.heading) <= 0.5)
        if len(free) * len(w) > MOST_FREE:
            return None
        mass = np.abs(a).sum() or 1.0
        scale = or_one(np.sqrt(np.append(design.norms**2 / design.total, 1.0) + ridge / mass))
        A, curvature = np.c_[design.rows(free), np.ones(len(free))] / scale, ridge / scale**2
        inverse, null = eliminate(A)
        along_null = null @ scipy.linalg.pinvh((null.T * curvature) @ null) @ null.T
        for _ in range(2):  # the second round removes the first one's rounding
            force = (self.gather(a) - ridge * w) / scale
            move = inverse @ (problem.target[free] - A @ (w * scale))
            move += along_null @ (force - curvature * move)
            w += move / scale
            a[free] += (curvature * move - force) @ inverse
        e = problem.target - self.fitted(w)
        slop = SLOP * (np.abs(problem.target).mean() + np.abs(w) @ scale)
        wrong = ((e > slop) & (a < problem.upper)) | ((e < -slop) & (a > problem.lower))
        inside = np.clip(a, problem.lower, problem.upper)
        for bound in (problem.lower, problem.upper):
            np.copyto(inside, bound, where=np.abs(inside - bound) <= ROUNDING * np.abs(a).max())
        unbalanced = np.abs(self.gather(inside) - ridge * w) / scale > SLOP * mass
        return None if wrong.any() or unbalanced.any() else (w, inside)


def _positive_factor(H: Array, ridge: Array) -> Any:
    """Cholesky of H + diag(ridge), with the diagonal raised as far as rounding makes necessary."""
    diagonal = or_one(np.abs(H.diagonal()) + ridge)
    for jitter in (4 * EPS, 1e-13, 1e-10, 1e-7):
        np.fill_diagonal(H, diagonal * (1 + jitter))
        if (R := cholesky(H)) is not None:
            return R
    return None
