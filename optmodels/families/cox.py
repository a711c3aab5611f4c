"""Cox's proportional hazards."""

from typing import Any

import numpy as np

from optmodels import measures, threads, validation
from optmodels.arrays import Array, Matrix, dense
from optmodels.caching import cached_property
from optmodels.errors import InputError
from optmodels.families.base import Derivatives, Family
from optmodels.families.numeric import x_log_x
from optmodels.frames import column_names

# Entries up to which the risk sets' means are formed; without them the Hessian is an upper bound.
MOST_MEANS = 2**25
# Entries of X whose means are taken at a time.
AT_ONCE = 2**16
# The span of logarithms that float64 can hold on one scale.
RANGE = 500


class Cox(Family):
    """Σ over events of s(log Σ_{t' ≥ t} s'·exp η' − η), ties as Breslow; y is (time, status)."""

    code = "COX"

    def __init__(self, y: Any, weights: Array) -> None:
        if set(column_names(y) or ()) == {"time", "status"}:
            y = y[["time", "status"]]
        self.given = validation.vector("y", y, len(weights), several=True)
        if self.given.shape[1:] != (2,):
            raise InputError(
                f"y must have the columns (time, status), but has shape {self.given.shape}."
            )
        time, status = self.given.T
        if not np.isin(status, (0, 1)).all():
            raise InputError(
                "y's second column, the status, must be 1 for an event and 0 if censored."
            )
        if not status @ weights:
            raise InputError("y has no event with positive weight.")
        self.y, self.s = status[None], weights
        # Rows by falling time. A group ends with the last row tied with an event; rows censored
        # before the first event are in no risk set.
        rows = np.flatnonzero(weights * (time >= time[status * weights > 0].min()))
        order = rows[np.argsort(-time[rows], kind="stable")]
        ends = np.searchsorted(-time[order], np.unique(-time[status * weights > 0]), side="right")
        self.ties = order, ends
        self.deaths = np.add.reduceat((status * weights)[order], np.r_[0, ends[:-1]])

    @cached_property
    def saturated(self) -> float:
        return float(x_log_x(self.deaths).sum())

    def normalised(self, loss: Array) -> Array:
        total = self.s.sum()
        return (loss - self.deaths.sum() * np.log(total)) / total

    def level_step(self, at: Derivatives) -> Array:
        return np.zeros((len(at.r), 1))

    def hessian(self, A: Matrix, slots: Array, classes: Array, eta: Array, w: Array) -> Array:
        H = super().hessian(A, slots, classes, eta, w)
        if len(slots) * len(self.s) <= MOST_MEANS:
            order, ends = self.ties
            logs = np.log(self.s[order]) + eta[0, order]
            totals = np.logaddexp.accumulate(logs)[ends - 1]
            means = np.empty((len(slots), len(ends)))

            def work(part: slice) -> None:
                Z = dense(A[slots[part]]).take(order, axis=1)
                _risk_means(Z, logs, totals, ends, means[part])

            parts = threads.slices(len(slots), max(AT_ONCE // len(order), 1))
            threads.each(work, parts, 50 * len(slots) * len(order))
            means *= np.sqrt(self.deaths)
            H -= means @ means.T
        return H

    def orderings(self) -> tuple[Array, Array]:
        """Nobody at risk may gain on an event; one event of each tie speaks for it."""
        order, ends = self.ties
        tie = np.searchsorted(ends, np.arange(len(order)), side="right")
        events, leaders = self.y[0, order] > 0, np.empty(len(ends), dtype=int)
        leaders[tie[events]] = order[events]
        high, low = (
            np.r_[leaders[tie], order[events], leaders[1:]],
            np.r_[order, leaders[tie[events]], leaders[:-1]],
        )
        return high[high != low], low[high != low]

    @staticmethod
    def mean(eta: Array) -> Array:
        return np.exp(eta)

    def measures(self) -> dict[str, Any]:
        def deviance(y: Array, eta: Array, weights: Array) -> Array:
            part = Cox(y, weights / weights.mean())  # as cv.glmnet scales them
            return 2 * (part.at(eta[:, None]).loss - part.saturated)

        return {"deviance": measures.Added(deviance, lambda y: y[:, 1])}


def _risk_means(Z: Array, logs: Array, totals: Array, ends: Array, means: Array) -> None:
    """Each row's mean over each risk set, given the logarithms of the weights and of their sums."""
    first = 0
    while first < len(ends):  # as many risk sets at a time as one scale can serve
        last = int(np.searchsorted(totals, totals[first] + RANGE))
        start, stop, top = ends[first - 1] if first else 0, ends[last - 1], totals[last - 1]
        sums = (Z[:, start:stop] * np.exp(logs[start:stop] - top)).cumsum(axis=1)
        sums = sums.take(ends[first:last] - start - 1, axis=1)
        if first:
            sums += means[:, first - 1 : first] * np.exp(totals[first - 1] - top)
        np.multiply(sums, np.exp(top - totals[first:last]), out=means[:, first:last])
        first = last
