"""Block SMO for a BoxQP whose kernel matrix is too large to hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optmodels import compiled, progress
from optmodels.arrays import ROUNDING, Array, or_one
from optmodels.design.factor import cholesky, solve_upper
from optmodels.kernels.cache import RowCache
from optmodels.kernels.matrix import ALL, KernelMatrix
from optmodels.models.box_qp import BoxQP

# Variables in a block; up to WHOLE, or SHRUNK for what is left of a larger problem, one holds all.
BLOCK, WHOLE, SHRUNK = 512, 700, 2500
# Variables up to which Q is computed once, and held.
HELD = 1200
# SMO steps in a block, per variable, before the other variables get their turn.
STEPS_PER_VARIABLE = 20
# What one step costs per variable of the block, in the operations of a matrix product.
STEP_COST = 50
# The cost of a kernel value from which keeping it beats computing it again.
WORTH_KEEPING = 90


class BlockSMO:
    """The iterate `a`, with e = target − Qa. `work` counts operations."""

    def __init__(self, K: KernelMatrix, problem: BoxQP, whole: Array | None = None) -> None:
        """`whole` is Q, if that is at hand."""
        used, places = np.unique(problem.rows, return_inverse=True)
        self.exact = K if len(used) == K.shape[0] else K.take(used, used)
        self.problem, self.n = replace(problem, rows=places), len(used)
        if whole is None and len(problem) <= HELD:
            whole = self._curvature(
                lambda rows: _dense_block(self.exact, rows), np.arange(len(problem))
            )
        self.whole = whole
        self._use(self.exact if self.whole is not None else self.exact.rounded())
        self.a, self.e = np.zeros(len(problem)), problem.target.copy()
        self.block, self.work, self.rounds = np.empty(0, dtype=int), 0.0, 0

    def _use(self, K: KernelMatrix) -> None:
        self.K = K
        self.cache = (
            RowCache(K, 2 * BLOCK) if self.whole is None and K.cost >= WORTH_KEEPING else None
        )

    def start(self, a: Array, *, exactly: bool = False) -> None:
        """Go on from `a` with its gradient in float64, and if `exactly`, the later ones too."""
        if exactly and self.K is not self.exact:
            self._use(self.exact)
        if self.whole is not None:
            self.a, self.e = a.copy(), self.problem.target - self.whole @ a
        elif a.any():
            f = self.exact.symmetric_times(self.problem.by_row(a, self.n))
            self.resume(a, self.problem.pick(f))
        else:
            self.a, self.e = a.copy(), self.problem.target.copy()

    def resume(self, a: Array, f: Array) -> None:
        """The same, given each variable's entry of K times the rows' weights."""
        self.a, self.e = a.copy(), self.problem.target - f - self._bias(a)

    def rescale(self, problem: BoxQP, factor: float) -> None:
        """Go on to the problem whose bounds and totals are `factor` times these."""
        old, self.problem = self.problem, replace(problem, rows=self.problem.rows)
        self.work = 0.0
        capped = np.count_nonzero(self.a[~old.free(self.a)])
        # Where hardly any variable is at its cap, wider caps change little.
        if factor > 1 and 10 * capped < np.count_nonzero(self.a) and not np.any(problem.totals):
            return
        self.a = np.where(
            self.a == old.upper,
            problem.upper,
            np.where(self.a == old.lower, problem.lower, factor * self.a),
        )
        self.e = problem.target - factor * (old.target - self.e)

    def run(self, tol: float, work: float, floor: float = 0.0) -> bool:
        """Iterate until the relative gap is within tol or the violation within `floor`, or until
        `work` is reached; says whether it converged."""
        noise = ROUNDING * np.abs(self.e).max()
        while True:
            progress.beat()
            rising, falling, top, bottom = self._extremes()
            violation = (top - bottom).max()
            if violation <= max(floor, noise):
                return True
            if (gap := self._gap(top, bottom) if tol else np.inf) <= tol:
                return True
            if self.work > work:
                return False
            up, down = rising - self.problem.spread(bottom), self.problem.spread(top) - falling
            aim = max(violation * min(tol / gap, 0.5) / 2, floor)
            if self._shrink(np.maximum(up, down) > -violation / 20, max(aim, violation / 40), work):
                continue
            if self.whole is None:
                self._move(self._select(up, down), max(aim, violation / 10))
            else:  # a large block pauses often, to be shrunk
                self._move(
                    np.arange(len(up)), max(aim, violation / (1000 if len(up) <= WHOLE else 4))
                )

    def _bias(self, a: Array) -> float:
        return a.sum() if self.problem.totals is None else 0.0

    def _extremes(self) -> tuple[Array, Array, Array, Array]:
        """e where `a` may rise and where it may fall; each group's largest and least of those."""
        a, e, problem = self.a, self.e, self.problem
        rising, falling = (
            np.where(a < problem.upper, e, -np.inf),
            np.where(a > problem.lower, e, np.inf),
        )
        top, bottom = (
            np.maximum.reduceat(rising, problem.starts),
            np.minimum.reduceat(falling, problem.starts),
        )
        if problem.totals is None:
            return rising, falling, np.maximum(top, 0.0), np.minimum(bottom, 0.0)
        # A group that is all on one bound cannot move, whatever its level.
        return (
            rising,
            falling,
            np.where(np.isinf(top), bottom, top),
            np.where(np.isinf(bottom), top, bottom),
        )

    def _gap(self, top: Array, bottom: Array) -> float:
        a, problem = self.a, self.problem
        if problem.hard:
            return float(top[0] - bottom[0])
        free = problem.free(a)
        counts = problem.sums(1.0 * free)
        levels = np.where(counts, problem.sums(self.e * free) / or_one(counts), (top + bottom) / 2)
        gap = problem.slackness(
            a, self.e - problem.spread(levels) * (problem.totals is not None)
        ).sum()
        return float(gap / (abs(a @ (problem.target + self.e)) / 2 + ROUNDING * gap or 1.0))

    def _shrink(self, active: Array, floor: float, work: float) -> bool:
        """Once most variables rest on their bounds, solve for the others alone."""
        count, problem = np.count_nonzero(active), self.problem
        if self.whole is not None:
            if len(active) <= WHOLE or count > 0.6 * len(active):
                return False
        elif self.rounds * BLOCK < len(active) or count > (
            len(active) / 2 if self.cache is None else SHRUNK
        ):
            return False
        chosen = np.flatnonzero(active)
        Q = self._among(chosen) if count <= SHRUNK else None
        part = BlockSMO(self.K, problem.take(chosen, self.a[chosen]), Q)
        part.a, part.e = self.a[chosen], self.e[chosen]
        part.run(0.0, work - self.work, floor)
        self.work += part.work + STEP_COST * 100 * len(active)
        self._apply(chosen, part.a)
        return True

    def _select(self, up: Array, down: Array) -> Array:
        """The last block's free variables, and the worst violators on either side."""
        self.rounds += 1
        if self.problem.channels is not None:  # small groups come whole, or no pair would be there
            worst = np.maximum.reduceat(up, self.problem.starts)
            taken = np.zeros(len(worst), dtype=bool)
            taken[np.argsort(-worst)[: max(BLOCK // self.problem.width, 1)]] = True
            return np.flatnonzero(taken[self.problem.groups])
        kept = self.block[self.problem.free(self.a)[self.block]][-BLOCK // 2 :]
        up[kept] = down[kept] = -np.inf
        count = (BLOCK - len(kept)) // 2
        new = np.zeros(len(up), dtype=bool)
        new[np.argpartition(-up, count)[:count]] = new[np.argpartition(-down, count)[:count]] = True
        new[kept] = False
        self.block = np.concatenate([kept, np.flatnonzero(new)])
        return np.sort(self.block)

    def _curvature(self, block: Callable[[Array], Array], chosen: Array) -> Array:
        """Q among some variables."""
        problem, rows = self.problem, self.problem.rows[chosen]
        Q = block(rows)
        if problem.channels is not None:
            Q *= problem.channels[chosen, None] == problem.channels[chosen]
        return Q + 1 if problem.totals is None else Q

    def _among(self, chosen: Array) -> Array:
        if self.whole is None:
            return self._curvature(self._block, chosen)
        Q = np.empty((len(chosen), len(chosen)), self.whole.dtype)
        compiled.kernels.gather(self.whole, chosen, chosen, Q)
        return Q

    def _block(self, rows: Array) -> Array:
        if (
            self.cache is not None
            and self.cache.missing(rows) * self.n < 2 * len(rows) ** 2
            and len(rows) <= len(self.cache.rows)
        ):
            return self.cache.block(rows)
        return _dense_block(self.K, rows)

    def _move(self, chosen: Array, tol: float) -> None:
        Q = self._among(chosen) if self.whole is None else self.whole
        box = self.problem if self.whole is not None else self.problem.take(chosen)
        e, a, lower, upper, edges = (
            self.e[chosen],
            self.a[chosen],
            box.lower,
            box.upper,
            np.append(box.starts, len(chosen)),
        )
        if box.totals is None:  # a variable that costs nothing takes up the sum
            Q, e, a, edges = (
                np.pad(Q, (0, 1)),
                np.append(e, 0.0),
                np.append(a, 0.0),
                np.array([0, len(a) + 1]),
            )
            lower, upper = np.append(lower, -np.inf), np.append(upper, np.inf)
        steps = compiled.smo.solve_block(
            Q, e, a, lower, upper, edges, tol, STEPS_PER_VARIABLE * len(a)
        )
        self.work += (steps + 200) * (len(a) + 100) * STEP_COST + 20 * STEP_COST * len(self.a)
        if self.whole is None:
            self._apply(chosen, a[: len(chosen)])
        else:
            self.a, self.e = a[: len(chosen)], e[: len(chosen)]

    def _apply(self, chosen: Array, a: Array) -> None:
        """Give some variables new values, and bring e up to date."""
        change, problem = np.zeros(len(self.a)), self.problem
        change[chosen], self.a[chosen] = a - self.a[chosen], a
        if self.whole is not None:
            compiled.kernels.combine(
                self.whole, chosen, -change[None, chosen], 0, len(change), self.e[None]
            )
            return
        weights = problem.by_row(change, self.n)
        moved = np.flatnonzero(weights.reshape(self.n, -1).any(axis=1))
        if self.cache is not None and 0 < len(moved) <= len(self.cache.rows):
            f = self.cache.times(moved, weights[moved])
        else:
            f = self.K.take(ALL, moved).times(weights[moved])
        self.e -= problem.pick(f) + self._bias(change)
        self.work += self.n * len(moved) * max(self.K.cost, 50)

    def finish(self, attempts: int) -> bool:
        """Newton steps on the free variables, which are exact once the bounds' pattern is right."""
        size = np.abs(self.exact.diagonal).max() + (self.problem.totals is None)
        for _ in range(attempts):
            if len(free := np.flatnonzero(self.problem.free(self.a))):
                Q = self._among(free)
                self._apply(free, _newton(Q, self.e[free], self.a[free], self.problem.take(free)))
            *_, top, bottom = self._extremes()
            violation = (top - bottom).max()
            if violation <= ROUNDING * (
                np.abs(self.problem.target).max() + size * np.abs(self.a).sum()
            ):
                return True
            self.run(0.0, self.work + 1e4 * len(self.a) ** 2, violation / 100)
        return False


def _dense_block(K: KernelMatrix, rows: Array) -> Array:
    return K.take(rows, rows).toarray(None, symmetric=len(rows) > WHOLE)


def _newton(Q: Array, e: Array, a: Array, box: BoxQP) -> Array:
    """Maximise over the free variables with their sums fixed, stopping at the first bound."""
    size, tied = np.abs(Q.diagonal()).max() or 1.0, box.totals is not None
    members = 1.0 * (box.groups[:, None] == np.arange(len(box.starts) * tied))

    def centred(v: Array) -> Array:
        return v - members @ (v @ members / members.sum(axis=0))

    # With the sums fixed, a constant added within each group changes nothing but definiteness.
    if (R := cholesky(Q + size * (members @ members.T), ROUNDING * len(Q) * size)) is None:
        return a
    held = solve_upper(R, members, 1) if tied else members
    held = np.linalg.qr(held)[0] if held.shape[1] > 1 else held / np.linalg.norm(held, axis=0)
    step = np.zeros(len(a))
    for _ in range(2):  # the second round removes the effect of the raised diagonal
        z = solve_upper(R, centred(e - Q @ step), 1)
        step += solve_upper(R, z - held @ (z @ held))
    step = centred(step)
    stops = np.where(step > 0, box.upper, box.lower)
    room = np.divide(stops - a, step, out=np.full(len(a), np.inf), where=step != 0)
    length = min(1.0, room.min())
    return np.where(room <= length * (1 + ROUNDING), stops, a + length * step)
