"""The engine for several responses under a grouped penalty, where descent would crawl."""

import numpy as np
import scipy.linalg

from optmodels import progress
from optmodels.arrays import Array, or_one
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.solvers.engines import READ, Point, Stretch
from optmodels.solvers.group_norms import GroupNorms

# A group at zero joins Newton's system once its pull is this share of its price.
NEAR = 0.95
# The fewest groups that may join at once, and how often they may do so at one penalty.
FEWEST_JOINING, MOST_ROUNDS = 32, 60
# An expansion is renewed after a penalty at which it has needed more steps than this.
MOST_STEPS = 8
# Groups in use beyond which Newton's matrices are too large.
MOST_GROUPS = 3000
# Sweeps that descent is always allowed, and the operations that Python's share of a penalty costs.
FEWEST_SWEEPS, OVERHEAD = 20, 6e7


def by_norms(problem: PenalisedLoss) -> bool:
    """Whether it applies: squared loss, groups with a price, and no limit but exclusion."""
    penalty = problem.penalty
    if penalty.size == 1 or problem.regression is None or not penalty.l1.any():
        return False
    return bool((np.isinf(penalty.terms[2:]).all(axis=0) | (penalty.lower == penalty.upper)).all())


def sweeps_worth(problem: PenalisedLoss, variables: Array, b: Array) -> float:
    """How many sweeps of descent cost what this engine does at a penalty near the solution b.

    Infinite if it does not apply.
    """
    penalty, K = problem.penalty, problem.classes
    if not by_norms(problem):
        return np.inf
    if (used := np.count_nonzero(penalty.lengths(b)) + FEWEST_JOINING) > MOST_GROUPS:
        return np.inf
    entries = problem.store.entries(problem.variables(variables)[0])
    sweep = READ * entries + 2000 * len(variables)
    return max((2 * used**3 + 200 * K * used**2 + OVERHEAD) / sweep, FEWEST_SWEEPS)


class Grouped:
    """Newton's method on the norms of the groups that are in use or nearly so.

    Columns are scaled to unit norm, and the unpenalised ones are projected out.
    """

    name = "Newton on the group norms"
    stalled = False

    def __init__(self, problem: PenalisedLoss, start: Point, tol: float) -> None:
        assert problem.regression is not None
        self.problem, self.Y, self.tol = problem, problem.regression.Y, tol
        design, penalty, p = problem.design, problem.penalty, problem.design.p
        self.scale = or_one(design.norms)
        self.l1, self.l2 = penalty.l1[:p] / self.scale, penalty.l2[:p] / self.scale**2
        movable = (design.norms > 0) & (penalty.lower < penalty.upper)[:p]
        self.free = np.flatnonzero(movable & (self.l1 == 0))
        self.free_inverse = np.empty((0, 0))
        if len(self.free):
            self.free_inverse = scipy.linalg.pinvh(self._cross(self.free, self.free))
        self.free_fit = self.free_inverse @ self._pulls(self.Y * design.weights, self.free)
        # The columns in Newton's system: their Gram matrix, and their regression on the free ones.
        self.columns, self.G = np.empty(0, int), np.empty((0, 0))
        self.on_free, self.C = np.empty((len(self.free), 0)), np.empty((0, len(self.Y)))
        self.B = start.b.reshape(-1, p).T * self.scale[:, None]
        self.core: GroupNorms | None = None

    def admit(self, variables: Array) -> None:
        self.variables, self.working = variables, variables[: len(variables) // len(self.Y)]
        self.penalised = self.working[self.l1[self.working] > 0]
        self.B[~self._mask(self.working)] = 0.0

    def advance(self, lams: Array, with_residuals: bool) -> Stretch:
        """Stops short of a penalty of zero."""
        lams, weights = lams[lams > 0], or_one(self.problem.design.weights)
        B = np.empty((len(lams), len(self.variables)))
        losses, residuals = np.empty(len(lams)), np.empty((len(lams), *self.Y.shape))
        for i, lam in enumerate(lams):
            residuals[i] = r = self._solve(lam)
            B[i] = (self.B[self.working].T / self.scale[self.working]).ravel()
            losses[i] = np.vdot(r, r / weights) / 2
            progress.beat()
        return Stretch(B, np.zeros((len(lams), len(self.Y))), losses, residuals)

    def _solve(self, lam: float) -> Array:
        """Move B to the minimiser on the working set; returns the weighted residuals."""
        prices, unit, penalised = lam * self.l1, self.problem.unit, self.penalised
        allowed = self.tol * np.minimum(prices / 2, unit)
        solved = self._resume(lam, allowed)
        for _ in range(MOST_ROUNDS):
            r = self._residuals()
            ratios = np.linalg.norm(self._pulls(r, penalised), axis=1) / prices[penalised]
            if solved and not (ratios[~self._mask(self.columns)[penalised]] > 1).any():
                return r
            norms = np.linalg.norm(self.B[penalised], axis=1)
            ratios[norms > 0] = 0.0
            joining = np.argsort(-ratios)[: max(np.count_nonzero(norms), FEWEST_JOINING)]
            self.core, solved = None, True
            self._choose(np.r_[penalised[norms > 0], penalised[joining[ratios[joining] > NEAR]]])
            if not len(self.columns):
                self._take(self.C)
                continue
            a, G = prices[self.columns], self._ridged(lam)
            self.core = GroupNorms(G, self.C, np.linalg.norm(self.B[self.columns], axis=1) / a)
            self.stalled = not self.core.solve(a, allowed[self.columns], unit)
            self._take(self.core.B)
            if self.stalled:
                break
        return self._residuals()

    def _resume(self, lam: float, allowed: Array) -> bool:
        """Move on by the last expansion; returns whether that has solved its columns' problem."""
        if (core := self.core) is None or self.stalled:
            return False
        worn, core.steps = core.steps > MOST_STEPS, 0
        core.G, a = self._ridged(lam), lam * self.l1[self.columns]
        core.step(a)
        solved = not worn and core.iterate(a, allowed[self.columns], self.problem.unit)
        self._take(core.B)
        return solved

    def _ridged(self, lam: float) -> Array:
        return self.G + np.diag(lam * self.l2[self.columns]) if self.l2.any() else self.G

    def _mask(self, columns: Array) -> Array:
        mask = np.zeros(len(self.B), bool)
        mask[columns] = True
        return mask

    def _take(self, B: Array) -> None:
        self.B[self.columns], self.B[self.free] = B, self.free_fit - self.on_free @ B

    def _residuals(self) -> Array:
        used = self.working[self.B[self.working].any(axis=1)]
        fitted = self.problem.store.combine(self.B[used].T / self.scale[used], used)
        return (self.Y - fitted) * self.problem.design.weights

    def _pulls(self, r: Array, columns: Array) -> Array:
        return self.problem.store.products(r, columns) / self.scale[columns, None]

    def _cross(self, left: Array, right: Array) -> Array:
        return self.problem.store.cross(left, right) / self.scale[left, None] / self.scale[right]

    def _choose(self, columns: Array) -> None:
        """Make these the columns of Newton's system, keeping the products that are known."""
        stays, new = self._mask(columns)[self.columns], columns[~self._mask(self.columns)[columns]]
        old, G = np.count_nonzero(stays), np.empty((len(columns), len(columns)))
        # The last columns move into the places of those that leave.
        kept, holes = np.arange(old), np.flatnonzero(~stays[:old])
        kept[holes] = old + np.flatnonzero(stays[old:])
        self.columns = np.concatenate([self.columns[kept], new])
        G[:old, :old] = self.G[:old, :old]
        G[holes, :old] = self.G[kept[holes, None], kept]
        G[:old, holes] = G[holes, :old].T
        self.G, self.C, self.on_free = G, self.C[kept], self.on_free[:, kept]
        if len(new):
            shared, own = np.hsplit(
                self._cross(new, np.concatenate([self.free, self.columns])), [len(self.free)]
            )
            self.on_free = np.hstack([self.on_free, self.free_inverse @ shared.T])
            G[old:] = own - shared @ self.on_free
            G[:old, old:] = G[old:, :old].T
            C = self._pulls(self.Y * self.problem.design.weights, new) - shared @ self.free_fit
            self.C = np.vstack([self.C, C])
