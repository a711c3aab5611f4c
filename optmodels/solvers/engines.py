"""Three ways to solve a penalised loss on a working set, at one penalty after another."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from optmodels import compiled, memory, progress
from optmodels.arrays import Array
from optmodels.models.penalised_loss import PenalisedLoss
from optmodels.models.penalty import Penalty
from optmodels.solvers.active_set import Quadratic

# A relative pivot below this costs the Gram matrix four digits, which the data then restore.
WEAK_PIVOT = 1e-2
# Operations between returns to Python, and those that a return costs.
PATIENCE, RETURN_COST = 3e9, 4e6
# What an entry costs when it is read for one multiplication, in operations of a matrix product.
READ = 10
# Hessians, and sweeps of descent, after which a penalty is left as it is.
MOST_HESSIANS, MOST_SWEEPS = 60, 8000
# Operations from which a Hessian is worth forming in float32.
DEAR_HESSIAN = 4e6


@dataclass
class Point:
    """A solution, or a start for one, over all the variables."""

    lam: float
    b: Array
    level: Array
    gradient: Array


@dataclass
class Stretch:
    """Solutions over the working set. `residuals` are there only if they were asked for."""

    B: Array
    levels: Array
    losses: Array | None
    residuals: Array


class Engine(Protocol):
    name: str
    variables: Array

    def advance(self, lams: Array, with_residuals: bool) -> Stretch: ...


class Exact:
    """Gaussian loss by the active-set core. The working set and its Gram matrix only grow."""

    name = "active set"

    def __init__(self, problem: PenalisedLoss) -> None:
        assert problem.regression is not None
        self.problem, self.data = problem, problem.regression
        self.core = Quadratic(problem.penalty, problem.design.n, float(self.data.y_norms[0]))

    @property
    def variables(self) -> Array:
        return self.core.columns

    def admit(self, columns: Array, whole: bool) -> None:
        """`whole` says that these are all the usable columns."""
        design = self.problem.design
        if whole and not len(self.variables):
            G, (c,) = self.data.gram
            if len(columns) == len(G):
                G = np.require(G.T if G.flags.f_contiguous else G, float, ["C", "W"])
                self.core = Quadratic(self.problem.penalty, design.n, self.core.y_norm, G)
                self.core.state.c[:] = c
            else:
                self.core.extend(columns, G[np.ix_(columns, columns)], c[columns])
        elif len(new := np.setdiff1d(columns, self.variables, assume_unique=True)):
            store = self.problem.store
            gram = store.cross(new, np.concatenate([self.variables, new]))
            self.core.extend(
                new, gram, store.A[store.slots(new)] @ (design.weights * self.data.Y[0])
            )

    def advance(self, lams: Array, with_residuals: bool) -> Stretch:
        B, design = self.core.follow(lams), self.problem.design
        if len(lams) == 1:
            B = self._refined(lams, B)
        residuals = np.empty(0)
        if with_residuals:
            residuals = (
                (self.data.Y - self.problem.store.combine(B, self.variables)) * design.weights
            )[:, None]
        return Stretch(B, np.zeros((len(B), 1)), None, residuals)

    def _refined(self, lams: Array, B: Array) -> Array:
        """Correct the minimiser from the data, if the Gram matrix has cost it digits."""
        (free, R), s, columns = self.core.factor(), self.core.state, self.variables
        design = self.problem.design
        for _ in range(2 * (R.diagonal() < WEAK_PIVOT * s.norms[free]).any()):
            full = np.zeros((1, design.p))
            full[:, columns] = B
            s.c[: len(columns)] += (
                design.gradients(full, self.data.Y)[0][0, columns] - s.gradient[: len(columns)]
            )
            B = self.core.follow(lams)
        return B


class _Iterative:
    """The compiled task that `Newton` and `Descent` both work on; its last variables are levels."""

    # Whether to end a stretch at a penalty that it cannot solve, for another engine to take over.
    gives_way = False

    def __init__(
        self,
        problem: PenalisedLoss,
        variables: Array,
        past: list[Point],
        start: Point,
        tol: float,
        levels: int,
    ) -> None:
        self.problem, self.variables, self.levels = problem, variables, levels
        self.slots, self.classes = problem.variables(variables)
        m, loops = len(variables), compiled.iteration
        terms = Penalty(m + levels).terms
        terms[:, :m] = problem.penalty.terms[:, variables]
        norms = np.concatenate(
            [problem.norms[variables], np.full(max(levels, 1), problem.design.total**0.5)]
        )
        history = np.zeros((3, 2, m + levels))
        lams, numbers = np.zeros(3), np.zeros(7)
        self.best = self._local(start)
        for i, point in enumerate(past or [start]):
            history[i], lams[i] = self._local(point), point.lam
        numbers[[loops.SATURATED, loops.UNIT, loops.TOL]] = (
            problem.family.saturated,
            problem.unit,
            tol,
        )
        numbers[loops.REMEMBERED], numbers[loops.SPENT] = (
            len(past),
            not past or start is not past[0],
        )
        self.task = loops.Task(
            self.slots, self.classes, terms, norms, problem.offset, history, lams, numbers
        )

    def _local(self, point: Point) -> Array:
        b, problem = point.b[self.variables], self.problem
        level = (point.level - problem.lift(b, self.variables))[: self.levels]
        return np.array(
            [
                np.concatenate([b, level]),
                np.concatenate([point.gradient[self.variables], 0 * level]),
            ]
        )

    def _mixer(self, iterate: int, error: int) -> Any:
        depth = compiled.iteration.DEPTH
        arrays = (
            np.empty((depth + 1, iterate)),
            np.empty((depth + 1, error)),
            np.empty((2 * depth, depth + 1)),
        )
        return compiled.iteration.Mixer(*arrays, np.zeros(1, np.int64))

    def _run(self, lams: Array, B: Array, losses: Array, residuals: Array) -> int:
        """Solve as many as possible before returning to Python; −1 gives up on the first."""
        raise NotImplementedError

    def advance(self, lams: Array, with_residuals: bool) -> Stretch:
        problem, m, count = self.problem, len(self.variables), len(lams)
        lams, B, losses = np.array(lams), np.empty((count, m + self.levels)), np.empty(count)
        residuals, done = np.empty((count if with_residuals else 1, *problem.offset.shape)), 0
        while done < count:
            solved = self._run(
                lams[done:], B[done:], losses[done:], residuals[done * with_residuals :]
            )
            if solved < 0 and self.gives_way:
                B, losses, residuals = B[:done], losses[:done], residuals[:done]
                break
            if solved < 0:  # the certificate will say how good it is
                at = problem.family.at(self._eta()[None])
                B[done], losses[done], residuals[done * with_residuals] = (
                    self.best[0],
                    at.loss[0],
                    at.r[0],
                )
            progress.beat()
            done += abs(solved)
        levels = (
            B[:, m:] + problem.lift(B[:, :m], self.variables)
            if problem.intercept
            else np.zeros((len(B), problem.classes))
        )
        return Stretch(B[:, :m], levels, losses, residuals)

    def _eta(self) -> Array:
        eta, m = np.empty(self.problem.offset.shape), len(self.task.slots)
        compiled.iteration.predictor(self.problem.store.compiled, self.task, self.best[0], eta)
        return eta + self.best[0, m:, None] if len(self.best[0]) > m else eta


class Newton(_Iterative):
    """Proximal Newton; a Hessian is renewed once it has cost as many extra steps as it takes."""

    name = "proximal Newton"

    def __init__(
        self, problem: PenalisedLoss, variables: Array, past: list[Point], start: Point, tol: float
    ) -> None:
        super().__init__(problem, variables, past, start, tol, problem.classes * problem.intercept)
        m, entries = len(self.slots), problem.store.entries(self.slots)
        memory.require_room(m, m, "The working set's Hessian", "Use a larger lam.", 4)
        step = READ * (2 * entries + 4 * m * m) + 100 * problem.offset.size + 2e4
        hessian = (
            entries * (m if not problem.design.sparse else 30 * entries / problem.design.n)
            + m**3 / 2
        )
        self.task.numbers[compiled.iteration.ALLOWED] = min(4 + (hessian + RETURN_COST) / step, 60)
        self.stride = max(int(PATIENCE / (5 * step)), 1)
        self.mixer, self.core, self.caution, self.hessians = self._mixer(m, m), None, 1.0, 0
        # A Hessian only steers, so a dear one is formed in float32 for as long as that gets on.
        sizes = np.abs(np.log10(self.task.norms))
        self.rough = entries * m > DEAR_HESSIAN and not problem.design.sparse and sizes.max() < 8

    def _run(self, lams: Array, B: Array, losses: Array, residuals: Array) -> int:
        loops, problem, numbers = compiled.iteration, self.problem, self.task.numbers
        fresh = self.core is None
        core, before, lams = (
            self.core or self._expand(lams[0]),
            self.best[0].copy(),
            lams[: self.stride],
        )
        solved = compiled.newton.follow(
            problem.store.compiled, self.task, problem.family.response, core.state, self.mixer,
            self.best, lams, fresh and not core.factored, B, losses, residuals,
            np.empty((2, *problem.offset.shape)), np.empty((5, len(before))),
        )  # fmt: skip
        self.core = core if solved == len(lams) else None
        self.hessians = 0 if solved else self.hessians + 1
        # A fresh Hessian whose step does not descend needs a shorter one.
        stuck = fresh and not solved and np.array_equal(before, self.best[0])
        self.caution = 4 * self.caution if stuck else max(self.caution / 4, 1.0)
        if self.core is None:
            numbers[loops.SPENT] = 1
        if self.hessians < MOST_HESSIANS:
            return solved
        self.hessians, self.caution = 0, 1.0
        return -1

    def _expand(self, lam: float) -> Any:
        """The quadratic model at the best point so far."""
        problem, task, eta = self.problem, self.task, self._eta()
        at, m = problem.family.at(eta[None]), len(self.slots)
        w, raised = at.w[0], 1e-11
        self.rough &= self.hessians < 2
        if self.rough and 1e-10 < (top := w.max()) < 1e10:  # subnormal numbers would be slow
            w, raised = (w * (w > 1e-12 * top)).astype(np.float32), 1e-6
        H = problem.family.hessian(problem.store.A, self.slots, self.classes, eta, w)
        H = np.ascontiguousarray(H, float)
        # A little more on the diagonal keeps flat directions from taking endless steps.
        floor = 1e-14 * task.norms[:m] ** 2 * problem.null.curvature / problem.design.total
        H.flat[:: m + 1] = np.abs(H.diagonal()) * (1 + raised) + floor + lam * task.terms[1]
        if self.caution > 1:
            H *= self.caution
        core = Quadratic(Penalty(m, task.terms[0], 0.0, *task.terms[2:]), m, problem.unit, H)
        core.start(self.best[0])
        compiled.iteration.gradient(problem.store.compiled, task, at.r[0], self.best[1])
        task.numbers[compiled.iteration.LOSS], self.mixer.filled[0] = at.loss[0], 0
        return core


class Descent(_Iterative):
    """Coordinate descent, whose intercepts are implicit."""

    name = "coordinate descent"
    stalled, most_sweeps = False, float(MOST_SWEEPS)

    def __init__(
        self, problem: PenalisedLoss, variables: Array, past: list[Point], start: Point, tol: float
    ) -> None:
        variables = variables[np.argsort(variables % problem.design.p, kind="stable")]
        super().__init__(problem, variables, past, start, tol, problem.classes)
        m, n = len(variables), problem.offset.size
        self.task = self.task._replace(slots=self.slots[:m], classes=self.classes[:m])
        self.task.numbers[compiled.iteration.ALLOWED] = max(
            PATIENCE / (4 * READ * (problem.store.entries(self.slots) + 10 * (m + n))), 100
        )
        self.mixer, self.sweeps = self._mixer(m + self.levels + n, m + self.levels), 0.0

    def give_way_after(self, sweeps: float) -> None:
        numbers, allowed = self.task.numbers, compiled.iteration.ALLOWED
        self.gives_way, self.most_sweeps = True, min(sweeps, MOST_SWEEPS)
        numbers[allowed] = min(numbers[allowed], sweeps)

    def _run(self, lams: Array, B: Array, losses: Array, residuals: Array) -> int:
        problem, numbers, loops = self.problem, self.task.numbers, compiled.iteration
        solved = compiled.descent.follow(
            problem.store.compiled, self.task, problem.family.response, problem.penalty.size,
            problem.design.centred, self.mixer, self.best[:1], lams, B, losses, residuals,
        )  # fmt: skip
        self.sweeps = 0 if solved else self.sweeps + numbers[loops.SPENT]
        numbers[loops.SPENT] = solved < len(lams)
        # Smaller penalties are harder still, so they get little more once one has failed.
        if self.sweeps < (0 if self.stalled else self.most_sweeps) or solved:
            return solved
        self.sweeps, self.stalled = 0, True
        return -1
