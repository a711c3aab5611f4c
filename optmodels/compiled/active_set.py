"""An exact active-set method for ½bᵀGb − c·b + lam·Σ(l1·|b| + ½·l2·b²) on lower ≤ b ≤ upper.

The objective is quadratic between a variable's breakpoints: its limits, and zero. A variable is
either fixed at a breakpoint, or free on one piece and then part of a Cholesky factor RᵀR of the
free block. Each round takes the Newton step on the free variables, fixes those that it would carry
past a breakpoint, and frees the fixed ones whose gradient pulls them off theirs.
"""

from typing import NamedTuple

import numpy as np

from optmodels.arrays import ROUNDING, Array
from optmodels.compiled import blas, columns
from optmodels.compiled.jit import inner, jit

# Squared pivots, as shares of their diagonal entries: below the first a column may well be
# dependent, given the errors of the pivots before it; below the second nothing is left of it.
DEPENDENT, LEAST_PIVOT = 1e-9, 1e-15
# Rounds in which a full Newton step is taken and every variable that it overshoots is fixed at
# once. That is fast but may cycle; later rounds stop at the first breakpoint, and always descend.
BOLD_ROUNDS = 8
# Newton steps repeated from the true gradient, if rounding has spoilt one; R is renewed meanwhile.
MOST_RETRIES = 4
# Rounds for which the free variables' gradient may go unchecked, which saves most of reading G.
MOST_TRUSTED = 16
# A column with no more than FLAT left of its squared pivot needs a pull of so many times the
# gradient's noise. Less may be the Gram matrix's own rounding, along which b would run off.
FLAT, CLEAR_PULL = 1e-13, 64.0
# Operations between returns to Python, which is when Ctrl-C is heard.
PATIENCE = 2e9
# Positions in State.counts.
SIZE, FREE, ROUND, TRUSTED = range(4)


class State(NamedTuple):
    """The problem on `counts[SIZE]` variables, and the method's progress; arrays have spare room.

    `side` is 0 for a fixed variable, and otherwise the sign of its piece. `order` lists the free
    variables as they stand in R, and Rᵀz is their remaining gradient. `norms` is √diag(G).
    `scratch`, `queue`, `work` and `args` hold nothing between calls.
    """

    G: Array
    c: Array
    terms: Array
    norms: Array
    b: Array
    gradient: Array
    side: Array
    order: Array
    R: Array
    z: Array
    scratch: Array
    queue: Array
    work: Array
    args: Array
    counts: Array


@inner
def add_product(s: State, b: Array, sign: float, out: Array) -> None:
    """out += sign·Gb."""
    m, count, amounts = s.counts[SIZE], 0, s.work[0]
    for i in range(m):
        s.queue[count], amounts[count] = i, sign * b[i]
        count += b[i] != 0
    columns.add_each(s.G, s.queue[:count], amounts, out[:m])


@jit
def update_gradient(s: State) -> None:
    """gradient = c − Gb."""
    for j in range(s.counts[SIZE]):
        s.gradient[j] = s.c[j]
    add_product(s, s.b, -1.0, s.gradient)


@jit
def _update_fixed(s: State, lam: float) -> None:
    """The same from the fixed variables' rows alone, trusting that the free ones are optimal."""
    m, count, products = s.counts[SIZE], 0, s.work[0]
    for j in range(m):
        s.queue[count] = j
        count += s.side[j] == 0
    columns.dot_each(s.G, s.queue[:count], s.b[:m], products)
    count = 0
    for j in range(m):
        if s.side[j] == 0:
            s.gradient[j], count = s.c[j] - products[count], count + 1
        else:
            side = np.sign(s.b[j]) if s.b[j] != 0 else s.side[j]
            s.gradient[j] = lam * (side * s.terms[0, j] + s.terms[1, j] * s.b[j])


@jit
def _pull(s: State, j: int, side: float, lam: float) -> float:
    """Minus the objective's slope in b[j], on the piece with this sign."""
    return s.gradient[j] - lam * (side * s.terms[0, j] + s.terms[1, j] * s.b[j])


@jit
def _stop(s: State, j: int, direction: float) -> float:
    """The breakpoint that free b[j] meets when it moves in this direction."""
    if direction * s.side[j] < 0 and s.terms[0, j] > 0:
        return 0.0
    return s.terms[3, j] if direction > 0 else s.terms[2, j]


@jit
def _room(s: State, j: int, step: float) -> float:
    """How many such steps free b[j] can take before its breakpoint."""
    return (_stop(s, j, step) - s.b[j]) / step if step != 0 else np.inf


@jit
def _fix(s: State, position: int) -> None:
    """Take a variable out of the factor: delete its column, and rotate R back to a triangle."""
    k, R, spill = s.counts[FREE] - 1, s.R, s.scratch[0]
    s.side[s.order[position]] = 0
    for j in range(position, k):
        s.order[j] = s.order[j + 1]
    for i in range(position + 1):
        tail = R[i, position : k + 1]
        for j in range(k - position):
            spill[j] = tail[j + 1]
        for j in range(k - position):
            tail[j] = spill[j]
    z = s.z[position]
    for i in range(position, k):
        above, below, rest = R[i, i:k], R[i + 1, i + 1 : k + 1], spill[i - position : k - position]
        length = np.sqrt(below[0] ** 2 + rest[0] ** 2)
        cos, sin = below[0] / length, rest[0] / length
        for j in range(k - i):
            u, v = below[j], rest[j]
            above[j], rest[j] = cos * u + sin * v, cos * v - sin * u
        s.z[i], z = cos * s.z[i + 1] + sin * z, cos * z - sin * s.z[i + 1]
    s.counts[FREE] = k


@jit
def _dot(u: Array, v: Array, length: int) -> float:
    total = 0.0
    for j in range(length):
        total += u[j] * v[j]
    return total


@jit
def _free(s: State, queue: Array, count: int, lam: float, least: float, args: Array) -> bool:
    """Append the first `count` of the queue to the factor; their `side` is already set.

    Dependent ones stay fixed. But if the first is dependent, with over the share `least` left of
    its squared pivot, it enters alone: the Newton step then runs along the null direction until
    another variable gives way. Returns whether that happened.
    """
    V, R, first = s.scratch, s.R, s.counts[FREE]
    swap = False
    for start in range(0, count, len(V)):
        k = known = s.counts[FREE]
        batch = min(len(V), count - start)
        for a in range(batch):
            row = s.G[queue[start + a]]
            for i in range(known):
                V[a, i] = row[s.order[i]]
        if batch < 3:
            for a in range(batch):
                blas.forward(R, known, V[a], args)
        else:
            blas.forward_rows(R, known, V, batch, args)
        for a in range(batch):
            j, v = queue[start + a], V[k - known]
            for i in range(known):
                v[i] = V[a, i]
            for i in range(known, k):
                v[i] = (s.G[j, s.order[i]] - _dot(v, V[i - known], i)) / R[i, i]
            diagonal = s.G[j, j] + lam * s.terms[1, j]
            pivot = diagonal - _dot(v, v, k)
            dependent = pivot <= DEPENDENT * diagonal
            may_swap = k == first and pivot > least * diagonal
            if swap or k == len(R) or (dependent and not may_swap):
                s.side[j] = 0
                continue
            swap = dependent
            R[k, k] = np.sqrt(max(pivot, LEAST_PIVOT * diagonal))
            s.z[k] = (_pull(s, j, s.side[j], lam) - _dot(v, s.z, k)) / R[k, k]
            s.order[k] = j
            k += 1
        for i in range(k):
            for a in range(max(known, i + 1), k):
                R[i, a] = V[a - known, i]
        s.counts[FREE] = k
    return swap


@jit
def _violators(s: State, lam: float, noise: float, queue: Array, scores: Array) -> int:
    """Queue the fixed variables that are pulled off their breakpoints, the worst first."""
    count = 0
    for j in range(s.counts[SIZE]):
        if s.side[j] != 0 or (s.b[j] == 0 and abs(s.gradient[j]) <= lam * s.terms[0, j]):
            continue
        pull = _pull(s, j, np.sign(s.gradient[j] if s.b[j] == 0 else s.b[j]), lam)
        room = s.b[j] < s.terms[3, j] if pull > 0 else s.b[j] > s.terms[2, j]
        if room and abs(pull) > noise * s.norms[j]:
            queue[count], scores[count] = j, abs(pull) / s.norms[j]
            count += 1
    # More than doubling the free set mostly admits variables that must leave again.
    taken = min(count, max(s.counts[FREE], 8))
    for a in range(taken):
        best = a
        for i in range(a + 1, count):
            if scores[i] > scores[best]:
                best = i
        j, score = queue[best], scores[best]
        queue[best], scores[best], queue[a], scores[a] = queue[a], scores[a], j, score
        s.side[j] = np.sign(s.gradient[j] if s.b[j] == 0 else s.b[j])
    return taken


@jit
def _turn_back(s: State, first: int, step: Array, args: Array) -> None:
    """Fix again the newcomers, from position `first` on, that Newton would move the wrong way.

    They come last in R, so their part of the step takes only a small triangular solve.
    """
    while s.counts[FREE] > first + 1:
        k = s.counts[FREE]
        for i in range(first, k):
            step[i] = s.z[i]
        blas.backward(s.R, first, k, step, args)
        for i in range(k - 1, first - 1, -1):
            if _room(s, s.order[i], step[i]) == 0:
                _fix(s, i)
        if s.counts[FREE] == k:
            return


@jit
def _descend(s: State, bold: bool, step: Array, args: Array) -> int:
    """Go to the free variables' minimum, fixing some on the way. Returns the steps taken."""
    steps = 0
    while s.counts[FREE] > 0:
        k, steps = s.counts[FREE], steps + 1
        for i in range(k):
            step[i] = s.z[i]
        blas.backward(s.R, 0, k, step, args)
        length = 1.0
        if not bold:
            for i in range(k):
                length = min(length, _room(s, s.order[i], step[i]))
        for i in range(k):
            s.z[i] *= 1 - length
        for i in range(k - 1, -1, -1):
            j = s.order[i]
            stop, reached = _stop(s, j, step[i]), s.b[j] + length * step[i]
            if _room(s, j, step[i]) <= length * (1 + ROUNDING):
                for above in range(i + 1):
                    s.z[above] += s.R[above, i] * (reached - stop)
                _fix(s, i)
                reached = stop
            s.b[j] = reached
        if s.counts[FREE] == k:
            break
    return steps


@jit
def _aim(s: State, lam: float, refactor: bool, queue: Array, args: Array) -> None:
    """Set z from the gradient, after computing R anew if `refactor`."""
    k = s.counts[FREE]
    for i in range(k):
        j = queue[i] = s.order[i]
        if s.b[j] != 0:
            s.side[j] = np.sign(s.b[j])
        s.z[i] = _pull(s, j, s.side[j], lam)
    if refactor:
        s.counts[FREE] = 0
        _free(s, queue, k, lam, np.inf, args)
    else:
        blas.forward(s.R, k, s.z, args)


@jit
def _settled(s: State, lam: float, noise: float) -> bool:
    """Whether the gradient bears out that the free variables are at their minimum."""
    settled = True
    for i in range(s.counts[FREE]):
        j = s.order[i]
        settled &= abs(_pull(s, j, s.side[j], lam)) <= noise * s.norms[j]
    return settled


@jit
def follow(s: State, lams: Array, start: int, y_norm: float, refactor: bool, out: Array) -> int:
    """Solve at lams[start:], each from the last, into the rows of `out`. Returns how far it got.

    The gradient must be up to date. `refactor` says that R is out of date at each new lam, as it
    is under a ridge term.
    """
    m, work = s.counts[SIZE], 0.0
    queue, scores, step, args = s.queue, s.work[0], s.work[1], s.args
    for point in range(start, len(lams)):
        lam, swap, retries = lams[point], False, 0
        _aim(s, lam, refactor, queue, args)
        work += refactor * s.counts[FREE] ** 3 / 3
        while s.counts[ROUND] < 100 + 20 * len(s.R):  # past that, rounding has made it cycle
            steps = _descend(s, s.counts[ROUND] < BOLD_ROUNDS and not swap, step, args)
            k, noise = s.counts[FREE], ROUNDING * y_norm
            for j in range(m):
                noise += ROUNDING * s.norms[j] * abs(s.b[j])
            s.counts[TRUSTED] += 1
            if swap or retries or 2 * k < m or m < 64 or s.counts[TRUSTED] > MOST_TRUSTED:
                update_gradient(s)
                s.counts[TRUSTED] = 0
            else:
                _update_fixed(s, lam)
            s.counts[ROUND] += 1
            if retries < MOST_RETRIES and not _settled(s, lam, noise):
                _aim(s, lam, retries == MOST_RETRIES - 2, queue, args)
                retries += 1
                continue
            count = _violators(s, lam, noise, queue, scores)
            least = -np.inf if count and scores[0] > CLEAR_PULL * noise else FLAT
            swap, retries = _free(s, queue, count, lam, least, args), 0
            if s.counts[FREE] == k:
                break
            _turn_back(s, k, step, args)
            work += (10.0 * (m + steps * k) + count * k) * k
            if work > PATIENCE:
                return point
        s.counts[ROUND] = 0
        for j in range(m):
            out[point, j] = s.b[j]
        if work > PATIENCE:
            return point + 1
    return len(lams)
