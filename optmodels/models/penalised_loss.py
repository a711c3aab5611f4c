"""A family's loss under a penalty: what the path solvers solve, and its certificate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg

from optmodels import threads
from optmodels.arrays import EPS, ROUNDING, TINY, Array, excess, or_one
from optmodels.design.columns import ColumnStore
from optmodels.design.matrix import Design
from optmodels.design.regression import Regression
from optmodels.families.base import Derivatives, Family
from optmodels.models.penalty import Penalty
from optmodels.solution import Audit

# Entries of η, or of the gradient, that are held at a time.
CHUNK = 2**19
# Rounding may excuse no more than this share of the null residual.
MOST_NOISE = 1e-10
MOST_NEWTON_STEPS, MOST_NEWTON_VARIABLES = 8, 3000


@dataclass
class PenalisedLoss:
    """loss(offset + level + X̃b) + lam·h(b), with weights as given.

    b lists one class's coefficients after another's, and `level` is the intercept for centred
    columns. `regression` is there if the loss is Gaussian, when the family's y is its Y.
    `rounded` lets solvers read the columns in float32; a certificate never does.
    """

    design: Design
    family: Family
    penalty: Penalty
    offset: Array
    intercept: bool
    regression: Regression | None = None
    rounded: bool = False

    @property
    def classes(self) -> int:
        return len(self.offset)

    @cached_property
    def norms(self) -> Array:
        return np.tile(self.design.norms, self.classes)

    @cached_property
    def store(self) -> ColumnStore:
        return ColumnStore(self.design, self.rounded)

    @cached_property
    def null(self) -> tuple[Array, Derivatives]:
        """The best intercepts with no coefficients, and the loss there."""
        levels = self.family.first_guess(self.offset)[None] * self.intercept
        at = self.family.at(self.offset + levels[..., None])
        for _ in range(100 if self.intercept and self.regression is None else 0):
            if np.abs(step := self.family.level_step(at)).max() <= 1e-12:
                break
            levels = levels + np.clip(step, -1, 1)
            at = self.family.at(self.offset + levels[..., None])
        return levels[0], at

    @cached_property
    def unit(self) -> float:
        """The weighted norm of the null residual, which gradients are measured against."""
        at, s = self.null[1], or_one(self.family.s)
        floor = 0.0 if self.regression is not None else EPS**0.25 * np.sqrt((at.w**2 / s).sum())
        return float(max(np.sqrt((at.r**2 / s).sum()), floor, TINY**0.25))

    def predictor(self, B: Array, levels: Array) -> Array:
        """η for each row of B."""
        eta = self.design.dot(B.reshape(-1, self.design.p).T).T.reshape(len(B), self.classes, -1)
        return eta + (levels[..., None] + self.offset if self.offset.any() else levels[..., None])

    def gradients(self, r: Array) -> Array:
        """Minus the loss's gradient in b, from the residuals at some points."""
        return self.design.tdot(r.reshape(-1, self.design.n).T).T.reshape(len(r), -1)

    def audit(self, B: Array, levels: Array, lams: Array, tol: float) -> tuple[Audit, Array]:
        """Certify the rows of B; also returns their losses."""
        height = max(CHUNK // (self.classes * max(self.design.n, self.design.p // 4)), 16)
        parts = [
            self._bounds(B[part], levels[part], lams[part])
            for part in threads.slices(len(B), height)
        ]
        loss, objective, gaps, stationarity, level_error = np.concatenate(parts, axis=1)
        scale = np.maximum(objective - self.family.saturated, EPS**0.5 * self._null_deviance)
        for i in np.flatnonzero((gaps > tol * scale) & (stationarity <= 1e3 * tol * self.unit)):
            smooth = self.penalty.smooth(B[i], lams[i]) & (self.norms > 0)
            unpenalised = smooth & (lams[i] * (self.penalty.l1 + self.penalty.l2) == 0)
            for free in (unpenalised, smooth)[: 1 + (len(B) == 1)]:  # a path is cheaper to re-solve
                if gaps[i] > tol * scale[i] and 0 < free.sum() <= MOST_NEWTON_VARIABLES:
                    b, level = self._newton(B[i], levels[i], lams[i], np.flatnonzero(free))
                    _, better, gap, *_ = self._bounds(b[None], level[None], lams[i : i + 1])[:, 0]
                    gaps[i] = min(gaps[i], max(objective[i] - better, 0.0) + gap)
        residuals = {"stationarity": stationarity / self.unit, "intercept": level_error / self.unit}
        return Audit(objective, gaps, scale, residuals), loss

    @cached_property
    def _null_deviance(self) -> float:
        loss = self.null[1].loss[0]
        return float(max(loss - self.family.saturated, EPS**0.25 * abs(loss)))

    def _bounds(self, B: Array, levels: Array, lams: Array) -> Array:
        """Rows of the loss, objective, duality gap, and residuals for b and for the intercepts.

        The dual point is the residual under the best intercepts, shrunk by t until it is feasible.
        That costs the loss at most (1 − t)²·χ², and by convexity at most (1 − t)·deviance.
        """
        family, root = self.family, self.design.total**0.5
        eta = self.predictor(B, levels)
        at = family.at(eta)
        size = (
            np.abs(B) @ self.norms / root + np.abs(levels).max(axis=1) + np.abs(self.offset).max()
        )
        typical = np.sqrt(np.einsum("lki,lki,i->l", at.w, at.w, 1 / or_one(family.s)))
        noise = np.minimum(
            4 * ROUNDING * (self.unit + typical * (size + (self.regression is None))),
            MOST_NOISE * self.unit,
        )
        loss, level_error = at.loss, np.abs(at.r.sum(axis=2)).max(axis=1) / root * self.intercept
        unsettled = level_error > noise
        for _ in range(4):
            if unsettled.any():
                eta += np.clip(family.level_step(at), -1, 1)[..., None]
                at = family.at(eta)
                unsettled = np.abs(at.r.sum(axis=2)).max(axis=1) / root > noise
        found = self.penalty.examine(B, self.gradients(at.r), noise, lams, self.norms)
        short, deviance = 1 - found.shrink, np.maximum(at.loss - family.saturated, 0.0)
        with np.errstate(invalid="ignore"):
            gaps = short * np.fmin(short * at.pearson, deviance) + found.gap
            gaps = np.where(unsettled, deviance + found.value, gaps) + np.maximum(
                loss - at.loss, 0.0
            )
        gaps = excess(gaps, ROUNDING * np.abs(loss))
        return np.array(
            [loss, loss + found.value, gaps, found.stationarity, excess(level_error, noise)]
        )

    def variables(self, chosen: Array) -> tuple[Array, Array]:
        """The store's slots and the classes of some coefficients, followed by the intercepts'."""
        classes, columns = np.divmod(chosen, self.design.p)
        every = np.arange(self.classes * self.intercept)
        return np.concatenate([self.store.slots(columns), 0 * every]), np.concatenate(
            [classes, every]
        )

    def lift(self, B: Array, chosen: Array) -> Array:
        """What `level` is above the intercept of the store's columns; B is over `chosen` only."""
        classes, columns = np.divmod(chosen, self.design.p)
        return (B * self.store.rest[columns]) @ (classes[:, None] == np.arange(self.classes))

    def _newton(self, b: Array, level: Array, lam: float, free: Array) -> tuple[Array, Array]:
        """A nearby point where the free coefficients are optimal, for its residual's bound."""
        b, level, penalty, m = b.copy(), level.copy(), self.penalty, len(free)
        slots, classes = self.variables(free)
        group = free % (len(b) // penalty.size)
        for _ in range(MOST_NEWTON_STEPS):
            eta = self.predictor(b[None], level[None])
            at = self.family.at(eta)
            if not np.isfinite(at.loss[0]):
                break
            H = self.family.hessian(self.store.A, slots, classes, eta[0], at.w[0])
            slope = (self.store.A[slots] @ at.r[0].T)[np.arange(len(slots)), classes]
            lengths = or_one(penalty.lengths(b)[group])
            bend, direction = lam * penalty.l1[free] / lengths, b[free] / lengths
            slope[:m] -= (bend + lam * penalty.l2[free]) * b[free]
            H[:m, :m] += np.diag(lam * penalty.l2[free]) + bend * (
                np.eye(m) - np.outer(direction, direction) * (group[:, None] == group)
            )
            scale = np.sqrt(or_one(np.abs(H.diagonal())))
            step = (
                scipy.linalg.lstsq(
                    H / np.outer(scale, scale), slope / scale, 1e-13, lapack_driver="gelsy"
                )[0]
                / scale
            )
            moved = np.clip(b[free] + step[:m], penalty.lower[free], penalty.upper[free])
            if self.intercept:
                level += step[m:] + self.lift(moved - b[free], free)
            b[free] = moved
            if step @ slope <= EPS * self._null_deviance:
                break
        return b, level
