"""Proximal Newton along a path, with one Hessian G kept for many penalties.

The active-set core solves the quadratic model with linear term c exactly, and the true gradient g
at its answer b gives the next c = g + Gb. The change in c is precisely how far b is from optimal.
It is c that is extrapolated and mixed, so every b tried is sparse and within its limits.
"""

from typing import Any

import numpy as np

from optmodels.arrays import ROUNDING, Array
from optmodels.compiled import active_set, families, iteration
from optmodels.compiled.iteration import ALLOWED, LOSS, SPENT, UNIT, Mixer, Task
from optmodels.compiled.jit import jit

# Iterations that a penalty takes even with a fresh Hessian.
NEEDED = 3


@jit
def _penalty(task: Task, b: Array) -> float:
    total = 0.0
    for v in range(len(b)):
        total += task.terms[0, v] * abs(b[v]) + 0.5 * task.terms[1, v] * b[v] * b[v]
    return total


@jit
def _aim(task: Task, core: active_set.State, point: Array, lam: float) -> None:
    """The model's linear term, for an expansion about this point; the ridge counts as loss."""
    for v in range(len(core.c)):
        core.c[v] = point[1, v] - lam * task.terms[1, v] * point[0, v]
    active_set.add_product(core, point[0], 1.0, core.c)
    active_set.update_gradient(core)


@jit
def follow(
    A: Any, task: Task, data: Any, core: active_set.State, mixer: Mixer, best: Array,
    lams: Array, fresh: bool, B: Array, losses: Array, residuals: Array, links: Array, work: Array,
) -> int:  # fmt: skip
    """Solve at each penalty in turn. Returns how many are done, early if G should be renewed.

    `best` holds the coefficients and gradient to go on from. `fresh` says that G is not yet
    factored. The residuals are kept if there is room for more than one.
    `links` is room for two arrays like η, and `work` for five like b.
    """
    m, numbers = len(task.slots), task.numbers
    eta, w = links[0], links[1]
    trial, error, violations, mixed = work[:2], work[2], work[3], work[4]
    for point in range(len(lams)):
        lam, r = lams[point], residuals[min(point, len(residuals) - 1)]
        least = numbers[LOSS] + lam * _penalty(task, best[0])
        bold, follows = point > 0 or numbers[SPENT] == 0, False
        if bold:
            iteration.extrapolate(task, lam, np.int64(3), trial)
        _aim(task, core, trial if bold else best, lam)
        numbers[SPENT] -= NEEDED
        while True:
            solved = np.int64(0)
            while not solved:
                solved = active_set.follow(
                    core, lams[point : point + 1], solved, numbers[UNIT], fresh, trial
                )
                fresh = solved < 0  # False; a literal would have the core compiled twice
            b = trial[0]
            iteration.predictor(A, task, b, eta)
            loss, pearson = families.evaluate(data, eta, r, w)
            penalty = lam * _penalty(task, b)
            numbers[SPENT] += 1
            if not loss + penalty <= least + 64 * ROUNDING * (abs(least) + abs(loss)):
                if not bold:
                    return point
                mixer.filled[0], bold, follows = 0, False, False
                _aim(task, core, best, lam)
                continue
            least, numbers[LOSS] = loss + penalty, loss
            iteration.gradient(A, task, r, best[1])
            for v in range(m):
                best[0, v] = b[v]
                pull = best[1, v] - lam * task.terms[1, v] * b[v]
                change = pull - core.gradient[v]
                mixed[v] = core.c[v] + change
                l1 = lam * task.terms[0, v]
                above = pull - (l1 if b[v] >= 0 else -l1) if b[v] < task.terms[3, v] else 0.0
                below = (l1 if b[v] > 0 else -l1) - pull if b[v] > task.terms[2, v] else 0.0
                violations[v] = max(above, below, 0.0)
                error[v] = change / core.norms[v] * (core.side[v] != 0)
            if iteration.converged(task, lam, np.int64(1), violations, penalty, loss, pearson):
                break
            if numbers[SPENT] > numbers[ALLOWED]:
                return point
            bold, follows = iteration.mix(mixer, mixed, error, follows), True
            for v in range(m):
                core.gradient[v] += mixed[v] - core.c[v]
                core.c[v] = mixed[v]
        iteration.remember(task, lam, best)
        numbers[SPENT], losses[point] = max(numbers[SPENT], 0.0), loss
        for v in range(m):
            B[point, v] = best[0, v]
    return len(lams)
