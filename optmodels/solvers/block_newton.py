"""Proximal Newton over row blocks, at all the penalties at once, since passes are what cost.

Each pass gives every open penalty its gradient and a few of them their Hessian; the others
interpolate. As penalties close, the Hessians fall closer together, until each has its own.
"""

from dataclasses import dataclass

import numpy as np

from optmodels import progress
from optmodels.arrays import ROUNDING, Array, or_one
from optmodels.design.factor import amplification, cholesky
from optmodels.models import separation
from optmodels.models.block_loss import BlockLoss, Sums
from optmodels.models.loss_certificate import bounds, verdict
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.models.penalty import Penalty
from optmodels.solvers.active_set import Quadratic
from optmodels.solvers.pathwise import Enough, Follower, Trace

HESSIANS, MOST_PASSES = 8, 120
# Every so many passes, the loss is checked for having no minimum, and Hessians go to float64.
PATIENCE = 12
# Hessians are kept for another pass while each pass cuts the error by this factor.
FAST = 0.02
# Up to this condition number, a Hessian in float32 is as good as an exact one.
ROUNDED_LIMIT = 30.0


@dataclass
class _Iterate:
    """One penalty's best point, as (b, level), and the step that is being tried from it."""

    lam: float
    point: Array
    step: Array
    objective: float = np.inf
    loss: float = np.nan
    error: float = np.inf
    idle: int = 0


class BlockNewton:
    """As `pathwise.Follower`, for a `BlockLoss`."""

    stalled = False

    def __init__(
        self, problem: BlockLoss, tol: float, start: tuple[Array, Array] | None = None
    ) -> None:
        self.problem, self.tol, self.start = problem, tol, start
        design, penalty = problem.design, problem.penalty
        self.usable = np.flatnonzero((problem.norms > 0) & (penalty.lower < penalty.upper))
        self.block = np.ix_(self.usable, self.usable)
        gram = design.gram(np.empty((0, design.n)))[0][self.block]
        self.hessians = {0: gram * problem.null.curvature / design.total}
        R, norms = cholesky(gram) if len(gram) else None, problem.norms[self.usable]
        self.rounds_well = (
            R is not None and amplification(R) <= ROUNDED_LIMIT and np.abs(np.log(norms)).max() < 25
        )

    def follow(self, lams: Array, enough: Enough | None = None) -> Trace:
        problem = self.problem
        b, level = self.start or (np.zeros(problem.design.p), problem.null.level)
        every = [_Iterate(lam, np.r_[b, level], np.zeros(len(b) + 1)) for lam in lams]
        going, slowest, done = list(range(len(lams))), 1.0, 0
        with progress.Bar("Path", len(lams)) as bar:
            for passes in range(MOST_PASSES):
                trials = np.array([every[i].point + every[i].step for i in going])
                B, levels = trials[:, :-1].copy(), trials[:, -1:].copy()
                spread = np.linspace(0, len(going) - 1, HESSIANS * (slowest > FAST))
                curved = np.unique(spread.round().astype(int)).tolist()
                if passes or self.start:
                    at = problem.sums(B, levels, curved, self.rounds_well and passes < PATIENCE)
                else:
                    at, curved = _repeated(problem.at_null[1], len(going)), []
                slowest = self._advance([every[i] for i in going], going, trials, at, curved)
                bar.advance(len(going) - len(going := [i for i in going if self._open(every[i])]))
                done = going[0] if going else len(lams)
                if not going or (enough and done and enough(*_stacked(every[:done])[::2])):
                    break
                if passes % PATIENCE == PATIENCE - 1:
                    last = every[going[-1]]
                    separation.refute(problem, last.point[:-1], last.point[-1:], last.lam)
            else:
                done = len(lams)
        return Trace(*_stacked(every[:done])[:2], "proximal Newton")

    def _open(self, iterate: _Iterate) -> bool:
        return iterate.error > self.tol and iterate.idle < 4

    @np.errstate(over="ignore", invalid="ignore")  # a step too far has no finite loss
    def _advance(
        self,
        iterates: list[_Iterate],
        places: list[int],
        trials: Array,
        at: Sums,
        curved: list[int],
    ) -> float:
        """Accept or shorten each step; returns the least progress, as new error over old."""
        problem, lams = self.problem, np.array([iterate.lam for iterate in iterates])
        B, levels = trials[:, :-1], trials[:, -1:]
        balanced = problem.balance(B, levels, at)
        audit = verdict(problem, bounds(problem, B, lams, balanced))
        before = np.array([iterate.objective for iterate in iterates])
        blur = 8 * ROUNDING * (np.abs(audit.objective) + problem.unit**2)
        better = audit.objective <= before + blur
        fresh = {
            places[k]: self._profiled(H, at, k)
            for H, k in zip(at.hessians, curved, strict=False)
            if better[k]
        }
        self.hessians, slowest = fresh or self.hessians, 0.0
        for k, (iterate, error) in enumerate(zip(iterates, audit.errors, strict=True)):
            if not better[k]:
                iterate.step, slowest = iterate.step / 4, 1.0
                continue
            slowest = max(slowest, error / iterate.error if iterate.error < np.inf else 1.0)
            stuck = error > 0.7 * iterate.error and audit.objective[k] >= before[k] - blur[k]
            iterate.idle = (iterate.idle + 1) * stuck
            iterate.point, iterate.objective = trials[k], audit.objective[k]
            iterate.loss, iterate.error = at.loss[k], error
            if self._open(iterate):
                iterate.step = self._step(iterate, self._hessian(places[k]), at, k)
        return slowest

    def _profiled(self, H: Array, at: Sums, k: int) -> Array:
        """The Hessian in b when the intercept follows it."""
        coupling = at.couplings[k, self.usable] * self.problem.intercept
        return H[self.block] - np.outer(coupling, coupling / or_one(at.level_curvature[k]))

    def _hessian(self, place: int) -> Array:
        known = sorted(self.hessians)
        low = max((k for k in known if k <= place), default=known[0])
        high = min((k for k in known if k >= place), default=known[-1])
        share = (place - low) / (high - low) if high > low else 0.0
        return (1 - share) * self.hessians[low] + share * self.hessians[high]

    def _step(self, iterate: _Iterate, H: Array, at: Sums, k: int) -> Array:
        problem, usable, m = self.problem, self.usable, len(self.usable)
        step, b = np.zeros(len(iterate.point)), iterate.point[usable]
        lift, coupling = at.level_step[k] * problem.intercept, at.couplings[k, usable]
        if m:
            floor = (
                1e-14 * problem.norms[usable] ** 2 * problem.null.curvature / problem.design.total
            )
            H.flat[:: m + 1] = np.abs(H.diagonal()) * (1 + 1e-11) + floor
            slope = at.gradients[k, usable] - lift * coupling + H @ b
            penalty = Penalty(m, *problem.penalty.terms[:, usable])
            core = Quadratic(penalty, m, problem.unit, np.ascontiguousarray(H))
            core.state.c[:] = slope
            core.start(b)
            step[usable] = core.follow(np.array([iterate.lam]))[0] - b
        step[-1] = lift - problem.intercept * coupling @ step[usable] / or_one(
            at.level_curvature[k]
        )
        return step


def _repeated(at: Sums, count: int) -> Sums:
    return Sums._make([*(np.repeat(values, count, axis=0) for values in at[:-2]), *at[-2:]])


def _stacked(iterates: list[_Iterate]) -> tuple[Array, Array, Array]:
    """Coefficients, levels and losses."""
    points = np.array([iterate.point for iterate in iterates])
    return points[:, :-1].copy(), points[:, -1:].copy(), np.array([each.loss for each in iterates])


def follower_for(
    problem: PenalisedLoss, tol: float, start: tuple[Array, Array] | None = None
) -> Follower | BlockNewton:
    if isinstance(problem, BlockLoss):
        return BlockNewton(problem, tol, start)
    return Follower(problem, tol, start)
