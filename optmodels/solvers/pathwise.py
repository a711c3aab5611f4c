"""Follow a penalised loss down a grid of penalties, on a working set that is checked as it goes.

The set is chosen for a few penalties ahead, from where the gradient is heading. An engine solves
those, and one matrix product checks them all against every column.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from optmodels import progress, threads
from optmodels.arrays import Array, is_mapped, or_one
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.solvers.engines import Descent, Engine, Exact, Newton, Point, Stretch
from optmodels.solvers.grouped import Grouped, by_norms, sweeps_worth

# Iterations aim at this share of the tolerance, so that the certificate seldom sends them back.
MARGIN = 0.5
# With no more variables than this, choosing among them costs more than it saves.
FEW = 64
# How far a stretch may lower the penalty, and the most penalties in it.
REACH, LOOK_AHEAD = 0.66, 12
# Columns up to which a tall path forms its whole Gram matrix at once.
WHOLE_GRAM, WHOLE_SPARSE_GRAM = 5000, 500
# For a single fit, those up to which that is no dearer than gathering the ones in use.
CHEAP_GRAM = 250
# Descent takes over once a Hessian has this many entries for each one in its columns, and this
# many rows.
CROWDED, LARGE = 4.0, 600
# Descent is tried again once it can be allowed this many times the sweeps that were too few.
SECOND_CHANCE = 4


@dataclass
class Trace:
    """Solutions over all the variables, one row per penalty that was reached."""

    B: Array
    levels: Array
    solver: str


Enough = Callable[[Array, Array], bool]


def trace_path(
    problem: PenalisedLoss, tol: float, lams: Array, enough: Enough | None = None
) -> Trace:
    """Descent is one long sequential loop, so on large data two threads share the penalties."""
    design = problem.design
    # `Grouped` keeps one expansion over neighbouring penalties, so it gains nothing by sharing.
    grouped = problem.penalty.size > 1 and (design.sparse or not by_norms(problem))
    descends = grouped or (design.sparse and design.p > WHOLE_GRAM)
    if not descends or len(lams) < 2 * LOOK_AHEAD or design.entries < 2**17 or not threads.spare():
        return Follower(problem, tol).follow(lams, enough)
    if design.sparse:
        problem.store.slots(np.arange(0))  # one store, which is never written, serves both

    def work(half: int) -> Trace:
        own = problem if design.sparse else replace(problem)
        return Follower(own, tol).follow(lams[half::2], enough, B[half::2])

    B = np.zeros((len(lams), len(problem.norms)))
    traces = threads.mapped(work, range(2), np.inf)
    count = min(2 * len(traces[0].B), 2 * len(traces[1].B) + 1)
    levels = np.empty((count, problem.classes))
    for half, trace in enumerate(traces):
        levels[half::2] = trace.levels[: len(levels[half::2])]
    return Trace(B[:count], levels, traces[0].solver)


class Follower:
    """Keeps its last solutions, so that each call starts warm. `tol` is for iterative engines."""

    def __init__(
        self, problem: PenalisedLoss, tol: float, start: tuple[Array, Array] | None = None
    ) -> None:
        self.problem, self.tol, penalty = problem, tol, problem.penalty
        self.groups = len(penalty.l1) // penalty.size
        self.usable = ((problem.norms > 0) & (penalty.lower < penalty.upper))[: self.groups]
        self.price = penalty.l1[: self.groups]
        self.gaussian = problem.regression is not None and problem.classes == 1
        b, level = start or (np.zeros(len(penalty.l1)), problem.null_level)
        self.start = Point(np.inf, b, level, np.empty(0))
        self.past: list[Point] = []
        self.inside = np.zeros(self.groups, dtype=bool)
        self.engine: Engine | None = None
        self.exact_only = False
        # The sweeps that descent is worth at a penalty, and how many have proved too few.
        self.worth, self.too_few = np.inf, 0.0

    def follow(self, lams: Array, enough: Enough | None = None, out: Array | None = None) -> Trace:
        """Solve at falling penalties, until `enough` says so of the solutions and losses so far.

        `out` may give the zeros that the solutions are written into.
        """
        B = np.zeros((len(lams), len(self.start.b))) if out is None else out
        levels = np.zeros((len(lams), self.problem.classes))
        if not self.usable.any():
            return Trace(B, levels + self.problem.null_level, "closed form")
        losses, done, retry = np.empty(len(lams)), 0, False
        with progress.Bar("Path", len(lams)) as bar:
            while done < len(lams):
                rest = slice(done, None)
                good, asked = self._stretch(
                    lams[rest], B[rest], levels[rest], losses[rest], len(lams) > 1, retry, enough
                )
                done, retry = done + good, good < asked
                bar.advance(good)
                if enough and done and enough(B[:done], losses[:done]):
                    break
        assert self.engine is not None
        return Trace(B[:done], levels[:done], self.engine.name)

    def tangent(self, lam: float) -> tuple[Array, Array | None]:
        """A LASSO's minimiser, and its derivative in lam if the engine has a factor to give it."""
        b = self.follow(np.array([lam])).B[0]
        if not isinstance(engine := self.engine, Exact):
            return b, None
        slope = np.zeros(len(b))
        slope[engine.variables] = engine.core.slope()
        return b, slope

    def _stretch(
        self,
        lams: Array,
        B: Array,
        levels: Array,
        losses: Array,
        is_path: bool,
        retry: bool,
        enough: Enough | None,
    ) -> tuple[int, int]:
        """Solve some leading penalties; returns how many hold, and how many were tried."""
        ahead = lams[:LOOK_AHEAD]
        ahead = ahead[: max(np.count_nonzero(ahead >= REACH * ahead[0]), 1)]
        engine = self._prepare(ahead[-1], is_path, retry)
        checked = bool((self.usable & ~self.inside).any())
        if not checked:
            ahead = lams[: 2 * LOOK_AHEAD] if enough and not self.gaussian else lams
        stretch = engine.advance(ahead, checked)
        rows = slice(good := len(stretch.B))
        B[rows, engine.variables], levels[rows] = stretch.B, stretch.levels
        losses[rows] = np.nan if stretch.losses is None else stretch.losses
        if good < len(ahead) and isinstance(engine, Descent):
            self.too_few = self.worth
        if good and checked:
            good = self._check(ahead[rows], B[rows], stretch)
        elif 0 < good < len(ahead):
            self.start = Point(ahead[good - 1], B[good - 1].copy(), levels[good - 1], np.empty(0))
            self.past = []
        B[good : rows.stop] = 0.0
        return good, len(ahead)

    @property
    def stalled(self) -> bool:
        return getattr(self.engine, "stalled", False)

    def gradient(self) -> Array:
        """Minus the loss's gradient at the start."""
        problem, start = self.problem, self.start
        if not len(start.gradient):
            start.gradient = problem.gradient(start.b, start.level)
        return start.gradient

    def _ratios(self, gradients: Array) -> Array:
        """The penalty under which each group's pull would move it off zero."""
        return self.problem.penalty.pulls(gradients) / or_one(self.price)

    def _check(self, lams: Array, B: Array, stretch: Stretch) -> int:
        """How many leading solutions no outside column objects to; the next is the new start."""
        gradients = self.problem.gradients(stretch.residuals)
        pulls = self.problem.penalty.pulls(gradients)
        pulls *= (self.usable & ~self.inside) / or_one(self.price)
        faulty = pulls.max(axis=1) > lams
        good = int(faulty.argmax()) if faulty.any() else len(lams)
        points = [
            Point(lams[i], B[i].copy(), stretch.levels[i], gradients[i].copy())
            for i in range(max(good - 3, 0), min(good + 1, len(lams)))
        ]
        self.start = points[-1]
        self.past = [*reversed(points[: len(points) - (good < len(lams))]), *self.past][:3]
        return good

    def _wanted(self, lam: float, is_path: bool, retry: bool) -> Array:
        """The groups to work on down to this penalty."""
        design, usable = self.problem.design, self.usable
        widest = WHOLE_SPARSE_GRAM if design.sparse else WHOLE_GRAM
        if not (is_path or is_mapped(design.X)):
            widest = min(widest, CHEAP_GRAM)
        tall = self.gaussian and design.p <= min(design.n, widest)
        if tall or self.groups * self.problem.penalty.size <= FEW or self.inside[usable].all():
            return usable
        used = self.problem.penalty.lengths(self.start.b) > 0
        wanted = used | (self.price == 0) | (self.inside & retry)
        now, start = self.gradient(), self.start.lam
        ratios = self._ratios(now)
        if lam < start and (older := [point for point in self.past if point.lam > start]):
            ahead = min((start - lam) / (older[-1].lam - start), 8.0)
            heading = self._ratios(now + ahead * (now - older[-1].gradient))
            ratios = np.maximum(heading, ratios * (1.0 if retry else lam / start))
        ratios *= usable & ~wanted
        count: Any = min(
            2 * np.count_nonzero(ratios > lam) + FEW // 2,
            max(np.count_nonzero(used), 2 * FEW),
            len(ratios),
        )
        wanted[np.argpartition(-ratios, count - 1)[:count]] = True
        wanted &= usable
        return usable if wanted.sum() > 0.7 * usable.sum() else wanted

    def _prepare(self, lam: float, is_path: bool, retry: bool) -> Engine:
        """The engine that suits the working set, ready to go on from `start`."""
        problem = self.problem
        engine: Any = self.engine
        wanted = self._wanted(lam, is_path, retry)
        if engine is not None and not retry and not (wanted & ~self.inside).any():
            return engine
        variables = np.flatnonzero(np.tile(wanted, problem.penalty.size))
        self.worth = sweeps_worth(problem, variables, self.start.b) if lam else np.inf
        kind = self._kind(variables, lam, is_path)
        if kind is Exact:
            engine = engine if isinstance(engine, Exact) else Exact(problem)
            engine.admit(variables, whole=wanted is self.usable)
            self.inside |= wanted
        elif kind is Grouped:
            if not isinstance(engine, Grouped):
                engine = Grouped(problem, self.start, self.tol)
            engine.admit(variables)
            self.inside = wanted.copy()
        else:
            self.gradient()
            engine, self.inside = (
                kind(problem, variables, self.past, self.start, self.tol),
                wanted.copy(),
            )
            if kind is Descent and self.worth < np.inf:
                engine.give_way_after(self.worth)
        self.engine = engine
        return engine

    def _kind(self, variables: Array, lam: float, is_path: bool) -> type:
        problem, m = self.problem, len(variables)
        design, penalty = problem.design, problem.penalty
        if self.exact_only:
            return Exact
        if self.worth <= SECOND_CHANCE * self.too_few:
            return Grouped
        if (penalty.size > 1 and lam * self.price.max() > 0) or isinstance(self.engine, Descent):
            return Descent
        if m > LARGE:
            entries = (
                problem.store.entries(problem.variables(variables)[0])
                if design.sparse
                else m * design.n
            )
            if m * m > CROWDED * entries:
                return Descent
        # A ridge term makes the exact core factor anew at each penalty.
        refactors = is_path and penalty.l2.any() and m > LARGE and m * m > 100 * design.n
        return (
            Exact
            if self.gaussian and not refactors and not isinstance(self.engine, Newton)
            else Newton
        )
