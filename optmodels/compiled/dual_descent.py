"""Dual coordinate descent for a linear BoxQP (Hsieh et al., 2008), in an augmented Lagrangian.

Each group's sum is a penalty, so that its level acts as one more feature; after every pass the
penalty is centred on the level reached, which drives the sum to its total.
"""

from typing import Any

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled import columns
from optmodels.compiled.jit import jit


@jit
def squares(X: Any, ones: Array, out: Array) -> None:
    """Each row's squared length."""
    for i in range(len(out)):
        out[i] = columns.weighted_square(X, i, ones)


@jit
def descend(
    X: Any, rows: Array, groups: Array, box: Array, a: Array, w: Array, sums: Array, levels: Array,
    stiffness: float, free_sums: bool, order: Array, state: Array, tol: float, visits: int,
) -> bool:  # fmt: skip
    """Pass over the variables in random order, for about so many `visits`; says if it converged.

    `box` has a row (target, lower, upper, ‖x − m‖², tilt) for each variable, and `levels` the rows
    level and sum less total. The rows are centred on m implicitly: with tilt = x·m − ½‖m‖²,
    w = Σax and `sums` = (Σa, Σa·tilt), f is x·w − tilt·Σa − Σa·tilt.

    Variables that press on a bound are set aside, at the end of `order`, until the others converge.
    `state` holds how many are in play, and the random generator.
    """
    count, seed, press = state[0], state[1], np.inf
    while visits > 0:
        for i in range(count - 1, 0, -1):  # Fisher and Yates, on Knuth's congruential generator
            seed = seed * 6364136223846793005 + 1442695040888963407
            j = (((seed >> 32) & 0xFFFFFFFF) * (i + 1)) >> 32
            order[i], order[j] = order[j], order[i]
        whole, worst, i, visits = count == len(order), 0.0, 0, visits - count - 10
        while i < count:
            v = order[i]
            columns.expect(X, rows[order[min(i + 2, count - 1)]])
            g, lower, upper = groups[v], box[v, 1], box[v, 2]
            e = box[v, 0] - columns.dot(X, rows[v], w) - levels[0, g] - stiffness * levels[1, g]
            e += box[v, 4] * sums[0] + sums[1]
            if (a[v] >= upper and e > press) or (a[v] <= lower and e < -press):
                count -= 1
                order[i], order[count] = order[count], v
                continue
            moved = min(max(a[v] + e / (box[v, 3] + stiffness), lower), upper)
            if moved != a[v]:
                columns.add(X, rows[v], moved - a[v], w)
                levels[1, g] += moved - a[v]
                sums[0] += moved - a[v]
                sums[1] += (moved - a[v]) * box[v, 4]
                a[v], worst = moved, max(worst, abs(e))
            i += 1
        for g in range(levels.shape[1] * (not free_sums)):
            levels[0, g] += stiffness * levels[1, g]
            worst = max(worst, stiffness * abs(levels[1, g]))
        press = worst
        if worst <= tol:
            if whole:
                break
            count, press = len(order), 30 * tol
    state[0], state[1] = count, seed
    return worst <= tol and whole
