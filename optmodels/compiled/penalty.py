"""Optimality conditions of h(b) = Σ l1·‖b_g‖ + ½·l2·‖b_g‖² on a box, for many points.

A group g is one coefficient, or the `size` coefficients that one column has, a stride apart.
"""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import jit


@jit
def examine(
    B: Array, gradients: Array, noise: Array, lams: Array, norms: Array, terms: Array, size: int,
    out: Array,
) -> None:  # fmt: skip
    """Judge each row b of B, where g is minus the loss's gradient and the penalty is lam·h.

    `terms` holds l1, l2, lower and upper. The rows of `out` receive lam·h(b); the largest distance
    of g from the subdifferential, over the column's norm; the factor t ≤ 1 that makes t·g dual
    feasible; and the Fenchel gap h(b) + h*(t·g) − t·g·b. Both of those leave out g's `noise`.
    """
    groups = B.shape[1] // size
    found = np.empty((5, groups))
    for point in range(len(B)):
        b, g, lam = B[point], gradients[point], lams[point]
        value = residual = gap = 0.0
        t, count = 1.0, 0
        for j in range(groups):
            l1 = lam * terms[0, j]
            if size == 1 and b[j] == 0 and abs(g[j]) <= l1:
                continue
            l2, length = lam * terms[1, j], 0.0
            for i in range(j, len(b), groups):
                length += b[i] * b[i]
            length = np.sqrt(length)
            slope = l1 / length + l2 if length > 0 else 0.0
            pull = along = apart = 0.0
            for i in range(j, len(b), groups):
                extra = g[i] - slope * b[i]
                # A limit that is met takes whatever pushes against it.
                if (extra > 0 and b[i] >= terms[3, i]) or (extra < 0 and b[i] <= terms[2, i]):
                    extra = 0.0
                extra = np.copysign(max(abs(extra) - noise[point] * norms[i], 0.0), extra)
                u = slope * b[i] + extra
                pull, along, apart = pull + u * u, along + u * b[i], apart + extra * extra
            pull = np.sqrt(pull)
            if norms[j] > 0:  # a speck may be judged as the zero that it nearly is
                as_zero = length * norms[j] + max(pull - l1, 0.0) / norms[j]
                residual = max(residual, min(np.sqrt(apart) / norms[j], as_zero))
            if l2 == 0 and pull > l1:
                t = min(t, l1 / pull)
            own = l1 * length + 0.5 * l2 * length * length
            found[0, count], found[1, count], found[2, count] = own, along, pull
            found[3, count], found[4, count] = l1, l2
            value, count = value + own, count + 1
        for k in range(count):
            gap += found[0, k] - t * found[1, k]
            if found[4, k] > 0:
                gap += max(t * found[2, k] - found[3, k], 0.0) ** 2 / (2 * found[4, k])
        out[0, point], out[1, point], out[2, point], out[3, point] = value, residual, t, max(gap, 0)
