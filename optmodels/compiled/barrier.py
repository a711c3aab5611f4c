"""The elementwise steps of the interior point in `solvers.interior_point`.

`point` has four rows: a − lower, upper − a, and the multipliers of those two bounds. `move` has the
changes of a and of the two multipliers.
"""

from optmodels.arrays import Array
from optmodels.compiled.jit import bits, jit


@jit
def curvature(point: Array, D: Array) -> float:
    """Fill in the Newton weights, and return the total complementarity."""
    u, v, zu, zv = point[0], point[1], point[2], point[3]
    total = 0.0
    for i in range(len(D)):
        D[i] = u[i] * v[i] / (zu[i] * v[i] + zv[i] * u[i])
        total += u[i] * zu[i] + v[i] * zv[i]
    return total


@jit
def direction(
    point: Array, D: Array, pull: Array, change: Array, aims: Array, move: Array, reach: Array
) -> None:
    """The move once the fitted values' `change` is known; the products u·zu, v·zv aim at `aims`.

    `reach` receives the reciprocal of the longest step that keeps a, and the multipliers, inside.
    """
    u, v, zu, zv = point[0], point[1], point[2], point[3]
    da, dzu, dzv, aim_u, aim_v = move[0], move[1], move[2], aims[0], aims[1]
    for i in range(len(D)):
        da[i] = D[i] * (pull[i] - change[i])
    for i in range(len(D)):
        dzu[i] = (aim_u[i] - zu[i] * da[i]) / u[i] - zu[i]
    for i in range(len(D)):
        dzv[i] = (aim_v[i] + zv[i] * da[i]) / v[i] - zv[i]
    # Positive floats order as their bits do, and an integer max vectorises.
    box = multipliers = 0
    for i in range(len(D)):
        box = max(box, bits(-da[i] / u[i]), bits(da[i] / v[i]))
        multipliers = max(multipliers, bits(-dzu[i] / zu[i]), bits(-dzv[i] / zv[i]))
    reach[0], reach[1] = box, multipliers


@jit
def complementarity(point: Array, move: Array, box: float, multipliers: float) -> float:
    """The total complementarity after steps of these lengths."""
    u, v, zu, zv, da, dzu, dzv = point[0], point[1], point[2], point[3], move[0], move[1], move[2]
    total = 0.0
    for i in range(len(u)):
        total += (u[i] + box * da[i]) * (zu[i] + multipliers * dzu[i])
        total += (v[i] - box * da[i]) * (zv[i] + multipliers * dzv[i])
    return total


@jit
def aim(point: Array, move: Array, e: Array, mu: float, aims: Array, pull: Array) -> None:
    """Mehrotra's corrector: aim at mu, less the second-order error of the predictor's `move`."""
    u, v, da, dzu, dzv, aim_u, aim_v = (
        point[0],
        point[1],
        move[0],
        move[1],
        move[2],
        aims[0],
        aims[1],
    )
    for i in range(len(u)):
        aim_u[i], aim_v[i] = mu - da[i] * dzu[i], mu + da[i] * dzv[i]
    for i in range(len(u)):
        pull[i] = e[i] + aim_u[i] / u[i] - aim_v[i] / v[i]


@jit
def advance(point: Array, move: Array, box: float, multipliers: float) -> None:
    for row, source, length in (
        (0, 0, box),
        (1, 0, -box),
        (2, 1, multipliers),
        (3, 2, multipliers),
    ):
        values, changes = point[row], move[source]
        for i in range(len(values)):
            values[i] += length * changes[i]
