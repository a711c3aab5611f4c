"""A close guess at a linear BoxQP's solution, by Newton's method on a smoothed loss.

Within a zone around e = 0 the loss's kink is rounded to a parabola, so that only the zone's rows
have curvature, and a sample of those gives it. The zone narrows as the steps settle. An iteration
costs two passes over X, and about ten of them suffice, whatever the price of slack.
"""

from typing import TYPE_CHECKING

import numpy as np

from optmodels import progress
from optmodels.arrays import Array
from optmodels.design.columns import weighted_gram
from optmodels.design.factor import solve_upper
from optmodels.solvers.interior_point import positive_factor

if TYPE_CHECKING:
    from optmodels.solvers.linear import Linear

MOST_ITERATIONS, MOST_TRIALS = 40, 10
# Rows for each unknown in the last zone, and in the sample that gives the curvature.
LAST_ZONE, SAMPLE = 3, 10
# The zone keeps one row in NARROWING once a step moves e by this squared share of its width.
NARROWING, SETTLED = 3, 0.1
# A step may overshoot until the slope is this share of what it was.
OVERSHOOT = 0.2


def smoothed(linear: "Linear", start: Array | None) -> Array | None:
    """w, near enough to the optimum that few rows outside the last zone are on the wrong side of
    it; None if ties leave the zone no width, or the steps do not settle."""
    box, unknowns, rng = linear.box, linear.p + linear.levels, np.random.default_rng(0)
    w = np.zeros(unknowns) if start is None else start.copy()
    e, ranges = box.target.copy() if start is None else linear.errors(w), box.upper - box.lower
    middle, count, last = box.lower + ranges / 2, 3 * len(box) // 4, LAST_ZONE * unknowns + 20
    reach = 0.0

    def dual(e: Array) -> Array:
        a = np.clip(e, -reach, reach)
        a *= curvature
        return np.add(a, middle, out=a)

    for _ in range(MOST_ITERATIONS):
        progress.beat()
        distance = np.abs(e)
        if not reach:
            reach = 1.005 * np.partition(distance, count)[count]
        if not len(zone := np.flatnonzero(distance < reach)):
            return None
        curvature, sample = ranges / (2 * reach), zone
        if len(zone) > SAMPLE * unknowns:
            sample = np.sort(rng.choice(zone, SAMPLE * unknowns, replace=False))
        part, root = linear.piecewise(sample), np.sqrt(curvature[sample] * len(zone) / len(sample))
        if (R := positive_factor(weighted_gram(part.A, None, root), part.ridge)) is None:
            return None
        side = part.ridge * w + part.totals
        force = linear.pull(dual(e)) - side
        step = solve_upper(R, solve_upper(R, force, 1))
        change, first, length = box.target - linear.errors(step), force @ step, 1.0
        for _ in range(MOST_TRIALS):
            moved = e - length * change
            slope = dual(moved) @ change - step @ (side + length * part.ridge * step)
            if not slope < -OVERSHOOT * first:
                break
            length *= max(first / (first - slope), 0.1)
        else:
            return None
        w, e = w + length * step, moved
        if first < SETTLED * 2 * reach * ranges[zone].sum():
            if count == last:
                return w
            count, reach = max(min(count, len(zone)) // NARROWING, last), 0.0
    return None
