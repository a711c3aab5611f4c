"""What the two iterative path solvers share: their problem, prediction, mixing and stopping."""

from typing import Any, NamedTuple

import numpy as np

from optmodels.arrays import ROUNDING, Array
from optmodels.compiled import columns
from optmodels.compiled.jit import inner, jit

# Positions in Task.numbers: the loss's least value; the size of the null residual; the accuracy
# asked for; the loss at the newest point; iterations beyond those that any penalty needs; how many
# of those may be spent; and how many solutions are remembered.
SATURATED, UNIT, TOL, LOSS, SPENT, ALLOWED, REMEMBERED = range(7)
# Iterates that Anderson's method mixes.
DEPTH = 14


class Task(NamedTuple):
    """A penalised loss on a working set, where variable v adds column slots[v] to η[classes[v]].

    `past` holds the last three solutions, the newest first, as [point, coefficients or gradient,
    variable], and `past_lams` their penalties.
    """

    slots: Array
    classes: Array
    terms: Array
    norms: Array
    offset: Array
    past: Array
    past_lams: Array
    numbers: Array


class Mixer(NamedTuple):
    """Differences of the last iterates and of their errors; row DEPTH holds the newest of each."""

    iterates: Array
    errors: Array
    products: Array
    filled: Array


@jit
def predictor(A: Any, task: Task, b: Array, eta: Array) -> None:
    """η = offset + Σ b·column."""
    which, amounts = np.empty(len(task.slots), np.int64), np.empty(len(task.slots))
    for k in range(len(eta)):
        for i in range(eta.shape[1]):
            eta[k, i] = task.offset[k, i]
        count = 0
        for v in range(len(task.slots)):
            which[count], amounts[count] = task.slots[v], b[v]
            count += b[v] != 0 and task.classes[v] == k
        columns.add_each(A, which[:count], amounts, eta[k])


@jit
def gradient(A: Any, task: Task, r: Array, out: Array) -> None:
    start, classes = 0, task.classes
    for stop in range(1, len(classes) + 1):
        if stop == len(classes) or classes[stop] != classes[start]:
            columns.dot_each(A, task.slots[start:stop], r[classes[start]], out[start:stop])
            start = stop


@inner
def extrapolate(task: Task, lam: float, most: int, out: Array) -> None:
    """The polynomial in log(lam) through up to `most` past solutions, if lam is near enough."""
    lams, count = task.past_lams, min(most, int(task.numbers[REMEMBERED]))
    for i in range(1, count):
        if not (0 < lam < lams[i - 1] < lams[i] and lams[0] / lam < (lams[i] / lams[i - 1]) ** 2.5):
            count = min(count, i)
    for i in range(max(count, 1)):
        share = 1.0
        for j in range(count):
            if j != i:
                share *= np.log(lam / lams[j]) / np.log(lams[i] / lams[j])
        for part in range(len(out)):
            for v in range(out.shape[1]):
                out[part, v] = share * task.past[i, part, v] + (out[part, v] if i else 0.0)


@inner
def remember(task: Task, lam: float, point: Array) -> None:
    past, lams = task.past, task.past_lams
    for part in range(len(point)):
        for v in range(point.shape[1]):
            past[2, part, v], past[1, part, v] = past[1, part, v], past[0, part, v]
            past[0, part, v] = point[part, v]
    lams[2], lams[1], lams[0] = lams[1], lams[0], lam
    task.numbers[REMEMBERED] += 1


@inner
def converged(
    task: Task,
    lam: float,
    size: int,
    violations: Array,
    penalty: float,
    loss: float,
    pearson: float,
) -> bool:
    """Whether gradients this far from optimal would leave the certificate within the tolerance."""
    worst = shrink = gap = 0.0
    tol, unit = task.numbers[TOL], task.numbers[UNIT]
    for v in range(0, len(task.slots), size):
        if violations[v] > 4 * ROUNDING * unit * task.norms[v]:
            worst = max(worst, violations[v] / task.norms[v])
            if lam * task.terms[1, v] > 0:
                gap += violations[v] ** 2 / (2 * lam * task.terms[1, v])
            elif lam * task.terms[0, v] > 0:
                shrink = max(shrink, violations[v] / (lam * task.terms[0, v]))
            else:  # it must be close for the certificate's own Newton step to be small
                worst = max(worst, 3 * violations[v] / task.norms[v])
    deviance = max(loss - task.numbers[SATURATED], 0.0)
    gap += 2 * shrink * penalty + shrink * min(shrink * pearson, deviance)
    return worst <= tol * unit and gap <= tol * (deviance + penalty)


@inner
def mix(mixer: Mixer, x: Array, error: Array, follows: bool) -> bool:
    """Anderson's step: replace the iterate x by the combination whose error should be least.

    `follows` says that the last call was for the same equations. Returns whether x has changed.
    """
    X, F, M = mixer.iterates, mixer.errors, mixer.products
    new = mixer.filled[0] % DEPTH
    for j in range(len(x) * follows):
        X[new, j] = x[j] - X[DEPTH, j]
    for j in range(len(error) * follows):
        F[new, j] = error[j] - F[DEPTH, j]
    for j in range(len(x)):
        X[DEPTH, j] = x[j]
    for j in range(len(error)):
        F[DEPTH, j] = error[j]
    mixer.filled[0] += follows
    depth = min(mixer.filled[0], DEPTH)
    system = M[DEPTH:]
    for a in range(depth):
        if follows:
            M[a, new] = M[new, a] = columns.dot(F, a, F[new])
        system[a, DEPTH] = columns.dot(F, a, error)
    for a in range(depth):
        for c in range(depth):
            system[a, c] = M[a, c]
        system[a, a] = M[a, a] * (1 + 1e-9) + 1e-300
    for a in range(depth):  # Gauss-Jordan, on a small positive definite system
        for other in range(depth):
            ratio = system[other, a] / system[a, a] * (other != a)
            for c in range(a, depth):
                system[other, c] -= ratio * system[a, c]
            system[other, DEPTH] -= ratio * system[a, DEPTH]
    for a in range(depth):
        columns.add(X, a, -system[a, DEPTH] / system[a, a], x)
    return depth > 0
