"""Optimality conditions of h(b) = l1·|b| + ½·l2·b² on lower ≤ b ≤ upper, for many points."""

import numpy as np

from optmodels.arrays import Array
from optmodels.compiled.jit import strict_jit


@strict_jit
def maximiser(u: float, l1: float, l2: float, lower: float, upper: float) -> float:
    """The b that maximises u·b − h(b); infinite where the conjugate h*(u) is."""
    if abs(u) <= l1:
        return 0.0
    return min(max((u - np.copysign(l1, u)) / l2, lower), upper)


@strict_jit
def _denoised(
    g: float, noise: float, b: float, l1: float, l2: float, lower: float, upper: float
) -> float:
    """The gradient g, moved towards the subdifferential ∂h(b) by at most its rounding error."""
    least = -np.inf if b <= lower else (l1 if b > 0 else -l1) + l2 * b
    most = np.inf if b >= upper else (-l1 if b < 0 else l1) + l2 * b
    return min(max(min(max(g, least), most), g - noise), g + noise)


@strict_jit
def examine(
    B: Array, gradients: Array, noise: Array, lams: Array, norms: Array, terms: Array, out: Array
) -> None:
    """Judge each row b of B, where g is minus the loss's gradient and the penalty is lam·h.

    `terms` holds l1, l2, lower and upper. The rows of `out` receive lam·h(b); the largest move
    of a coordinate step, in units of the column's norm; the factor t ≤ 1 that makes t·g dual
    feasible; and the Fenchel gap h(b) + h*(t·g) − t·g·b.
    """
    u = np.empty(B.shape[1])
    for point in range(len(B)):
        value = residual = gap = 0.0
        t = 1.0
        for j in range(len(u)):
            b, g, l1 = B[point, j], gradients[point, j], lams[point] * terms[0, j]
            u[j] = g
            if b == 0 and abs(g) <= l1:
                continue
            l2, lower, upper = lams[point] * terms[1, j], terms[2, j], terms[3, j]
            u[j] = g = _denoised(g, noise[point] * norms[j], b, l1, l2, lower, upper)
            value += l1 * abs(b) + 0.5 * l2 * b * b
            curvature = norms[j] * norms[j]
            if curvature > 0:
                moved = maximiser(curvature * b + g, l1, curvature + l2, lower, upper)
                residual = max(residual, abs(moved - b) * norms[j])
            if np.isinf(maximiser(g, l1, l2, lower, upper)):
                t = min(t, l1 / abs(g))
        for j in range(len(u)):
            b, g, l1 = B[point, j], t * u[j], lams[point] * terms[0, j]
            if b == 0 and abs(g) <= l1:
                continue
            l2 = lams[point] * terms[1, j]
            best = maximiser(g, l1, l2, terms[2, j], terms[3, j])
            if np.isinf(best):  # t·g overshoots l1 only by its own rounding
                best = 0.0
            gap += (l1 * abs(b) - g * b) - (l1 * abs(best) - g * best)
            gap += 0.5 * l2 * (b - best) * (b + best)
        out[0, point], out[1, point], out[2, point], out[3, point] = value, residual, t, max(gap, 0)
