"""Block coordinate descent along a path, with Anderson mixing.

It needs no Hessian, so it takes the supports that are too large for one, and grouped penalties.
Each sweep descends a quadratic model with diagonal weights. Columns are centred implicitly: the
intercept moves with each coefficient so as to keep the residual's sum at zero.
"""

from typing import Any

import numpy as np

from optmodels.arrays import ROUNDING, Array
from optmodels.compiled import columns, families, iteration
from optmodels.compiled.iteration import ALLOWED, LOSS, SPENT, Mixer, Task
from optmodels.compiled.jit import jit

# No row's weight falls below this share of the mean, so that η can be read back from the residual.
LEAST_WEIGHT = 1e-4
# Sweeps after which the weights are brought up to date.
RENEW = 40


@jit
def _shrink(u: Array, curvature: float, l1: float, terms: Array, first: int) -> None:
    """u ← the minimiser of ½·curvature·‖b‖² − u·b + l1·‖b‖ within the group's limits."""
    length = 0.0
    for k in range(len(u)):
        if terms[3 if u[k] > 0 else 2, first + k] == 0:
            u[k] = 0.0
        length += u[k] * u[k]
    length = np.sqrt(length)
    low, high = 0.0, max(length - l1, 0.0) / curvature
    # b = clip(u·τ / (curvature·τ + l1)) with τ = ‖b‖, which is `high` unless a limit is met.
    norm = high
    for _ in range(60 if len(u) > 1 and high > 0 else 0):
        squares, clipped = 0.0, False
        for k in range(len(u)):
            free = u[k] * norm / (curvature * norm + l1)
            held = min(max(free, terms[2, first + k]), terms[3, first + k])
            squares, clipped = squares + held * held, clipped or held != free
        if not clipped and norm == high:
            break
        low, high = (norm, high) if squares > norm * norm else (low, norm)
        norm = (low + high) / 2
    for k in range(len(u)):
        free = u[k] * norm / (curvature * norm + l1) if norm > 0 else 0.0
        u[k] = min(max(free, terms[2, first + k]), terms[3, first + k])


@jit
def _penalty(task: Task, b: Array, size: int) -> float:
    total = 0.0
    for first in range(0, len(task.slots), size):
        squares = 0.0
        for v in range(first, first + size):
            if not task.terms[2, v] <= b[v] <= task.terms[3, v]:
                return np.inf
            squares += b[v] * b[v]
        total += task.terms[0, first] * np.sqrt(squares) + 0.5 * task.terms[1, first] * squares
    return total


@jit
def _weigh(
    A: Any, task: Task, data: Any, size: int, centred: bool, caution: float,
    fitted: Array, w: Array, totals: Array, shape: Array,
) -> None:  # fmt: skip
    """Set the model's weights from the `fitted` ones, with each column's mean and curvature."""
    n, s = len(data.s), data.s
    for k in range(len(w)):
        for i in range(n):
            w[k, i] = fitted[k, i]
        if data.code == families.MULTINOMIAL:  # classes move at once, so each must go less far
            for i in range(n):
                w[k, i] *= 1.5 * (1 - w[k, i] / (s[i] + families.LEAST))
    for k in range(1, size):
        for i in range(n):
            w[0, i] = max(w[0, i], w[k, i])
    for k in range(len(w)):
        source, mean, total = k * (size == 1), 0.0, 0.0
        for i in range(n):
            mean, total = mean + w[source, i], total + s[i]
        floor, totals[k] = LEAST_WEIGHT * mean / total + families.LEAST, 0.0
        for i in range(n):
            w[k, i] = caution * max(w[k, i], floor * s[i]) if k == source else w[source, i]
            totals[k] += w[k, i]
    for v in range(0, len(task.slots), size):
        k = task.classes[v]
        mean = columns.dot(A, task.slots[v], w[k]) / totals[k] if centred else 0.0
        square = columns.weighted_square(A, task.slots[v], w[k])
        shape[0, v], shape[1, v] = mean, max(square - mean * mean * totals[k], ROUNDING * square)


@jit
def _sweep(
    A: Any, task: Task, lam: float, size: int, w: Array, totals: Array, shape: Array, r: Array,
    b: Array, lifts: Array, violations: Array, moves: Array, dry: bool,
) -> None:  # fmt: skip
    """One pass over the groups. The model's residual is r − lifts·w throughout.

    A `dry` pass moves nothing, and only measures the violations.
    """
    u = np.empty(size)
    for first in range(0, len(task.slots), size):
        slot, mean, curvature = task.slots[first], shape[0, first], shape[1, first]
        for i in range(size):
            k = task.classes[first + i]
            u[i] = (
                columns.dot(A, slot, r[k]) - lifts[k] * mean * totals[k] + curvature * b[first + i]
            )
        curvature += lam * task.terms[1, first]
        l1, squares = lam * task.terms[0, first], 0.0
        if size == 1:
            free = np.copysign(max(abs(u[0]) - l1, 0.0), u[0]) / curvature
            u[0] = min(max(free, task.terms[2, first]), task.terms[3, first])
        else:
            _shrink(u, curvature, l1, task.terms, first)
        for i in range(size):
            v, k = first + i, task.classes[first + i]
            step = u[i] - b[v]
            squares += step * step
            moves[v] = step * np.sqrt(curvature)
            if step != 0 and not dry:
                b[v] = u[i]
                columns.add_weighted(A, slot, -step, w[k], r[k])
                lifts[k] -= step * mean
        violations[first] = np.sqrt(squares) * curvature


@jit
def follow(
    A: Any, task: Task, data: Any, size: int, centred: bool, mixer: Mixer,
    best: Array, lams: Array, B: Array, losses: Array, residuals: Array,
) -> int:  # fmt: skip
    """Solve at each penalty in turn. Returns how many are done when the sweeps allowed run out.

    The coefficients, in `best[0]` and in B, are followed by the intercepts.
    """
    m, numbers, (K, n) = len(task.slots), task.numbers, task.offset.shape
    x, kept, guess = np.empty(m + K + K * n), np.empty(m + K + K * n), np.empty((1, m + K))
    eta = x[m + K :].reshape(K, n)
    fitted, w, left = np.empty((K, n)), np.empty((K, n)), np.empty((K, n))
    totals, lifts, shape = np.empty(K), np.empty(K), np.empty((2, m))
    violations, moves, terms = np.empty(m), np.empty(m + K), task.terms
    caution, age = 1.0, RENEW
    level_tol = numbers[iteration.TOL] * numbers[iteration.UNIT] * task.norms[m]
    for point in range(len(lams)):
        lam, r = lams[point], residuals[min(point, len(residuals) - 1)]
        iteration.extrapolate(task, lam, 2 if point or numbers[SPENT] == 0 else 0, guess)
        for v in range(m + K):
            x[v] = best[0, v]
            if (point or numbers[SPENT] == 0) and (v >= m or guess[0, v] * x[v] >= 0):
                x[v] = (
                    guess[0, v]
                    if v >= m
                    else min(max(guess[0, v] * (x[v] != 0), terms[2, v]), terms[3, v])
                )
        iteration.predictor(A, task, x, eta)
        for k in range(K):
            for i in range(n):
                eta[k, i] += x[m + k]
        least, mixed, follows, near = np.inf, False, False, False
        mixer.filled[0], age = 0, age if data.code == families.GAUSSIAN else RENEW
        while True:
            loss, pearson = families.evaluate(data, eta, r, fitted)
            penalty = lam * _penalty(task, x, size)
            numbers[SPENT] += 1
            if not loss + penalty <= least + 64 * ROUNDING * (abs(least) + abs(loss)):
                # Undo the mixing if there was any; if not, the weights were too light.
                for j in range(len(x)):
                    x[j] = mixer.iterates[iteration.DEPTH, j] if mixed else kept[j]
                if not mixed:
                    caution, age = 2 * caution, RENEW
                mixer.filled[0], mixed, follows, near = 0, False, False, False
                if numbers[SPENT] <= 2 * numbers[ALLOWED]:
                    continue
                return point
            least, numbers[LOSS] = loss + penalty, loss
            for j in range(len(x)):
                kept[j] = x[j]
            if numbers[SPENT] > numbers[ALLOWED]:
                for v in range(m + K):
                    best[0, v] = x[v]
                return point
            if age >= RENEW:
                _weigh(A, task, data, size, centred, caution, fitted, w, totals, shape)
                mixer.filled[0], age, follows = 0, 0, False
            age += data.code != families.GAUSSIAN
            for k in range(K):
                total = 0.0
                for i in range(n):
                    left[k, i] = r[k, i]
                    total += r[k, i]
                lifts[k] = total / totals[k] * centred
                moves[m + k] = lifts[k] * np.sqrt(totals[k])
            # Violations met during a sweep only suggest the end; a dry one confirms it.
            dry = near
            _sweep(A, task, lam, size, w, totals, shape, left, x, lifts, violations, moves, dry)
            near = iteration.converged(task, lam, size, violations, penalty, loss, pearson)
            for k in range(K):
                near &= abs(moves[m + k]) * np.sqrt(totals[k]) <= level_tol
            if dry:
                if near:
                    break
                continue
            for k in range(K):
                x[m + k] += lifts[k]
                for i in range(n):
                    eta[k, i] += (r[k, i] - left[k, i]) / (w[k, i] + families.LEAST) + lifts[k]
            mixed, follows = iteration.mix(mixer, x, moves, follows), True
        for v in range(m + K):
            B[point, v] = best[0, v] = x[v]
        iteration.remember(task, lam, best)
        losses[point], caution = loss, max(caution / 2, 1.0)
    return len(lams)
