"""The dual problem of every SVM and of quantile regression."""

from dataclasses import dataclass, replace

import numpy as np

from optmodels.arrays import ROUNDING, Array, Index, or_one
from optmodels.caching import cached_property


@dataclass(frozen=True)
class BoxQP:
    """Maximise target·a − ½‖β‖² subject to lower ≤ a ≤ upper, with each group's Σa fixed.

    β = Σ aᵥφ(x_rows[v]). With e = target − f less the level of its group, the primal is to minimise
    ½‖β‖² + Σ max(upper·e, lower·e) + totals·levels: a is at its upper bound where e > 0, and at its
    lower bound where e < 0.

    Attributes
    ----------
    groups, totals
        Each variable's group, in rising order, and each group's Σa. With no totals the one group's
        sum is free, and its level is that sum and costs half its square: a penalised bias.
    channels
        Which of several functions f each variable belongs to, if there are several.
    """

    target: Array
    lower: Array
    upper: Array
    rows: Array
    groups: Array
    totals: Array | None
    channels: Array | None = None

    @classmethod
    def one_sided(
        cls, target: Array, signs: Array, caps: Array, rows: Array, totals: list[float] | None
    ) -> "BoxQP":
        """Variables sign·α with 0 ≤ α ≤ cap. With two totals, the positive ones come first."""
        groups = 1 * (signs < 0) if totals and len(totals) == 2 else np.zeros(len(signs), dtype=int)
        lower, upper = np.where(signs > 0, 0.0, -caps), np.where(signs > 0, caps, 0.0)
        return cls(target, lower, upper, rows, groups, None if totals is None else np.array(totals))

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def starts(self) -> Array:
        """Where each group begins."""
        if self.groups[0] == self.groups[-1]:
            return np.zeros(1, dtype=int)
        return np.searchsorted(self.groups, np.arange(self.groups[-1] + 1))

    @cached_property
    def width(self) -> int:
        return 0 if self.channels is None else int(self.channels.max()) + 1

    @property
    def hard(self) -> bool:
        """Whether the variables have no caps, as under a hard margin."""
        return bool(self.upper[0] - self.lower[0] == np.inf)

    @property
    def signs(self) -> Array:
        return np.where(self.upper > 0, 1.0, -1.0)

    def take(self, chosen: Index, a: Array | None = None) -> "BoxQP":
        """Some variables, in rising order. Given their values, the totals become their sums."""
        groups = self.groups[chosen]
        if len(self.starts) > 1:
            groups = np.cumsum(np.diff(groups, prepend=groups[0]) > 0)
        part = replace(
            self,
            target=self.target[chosen],
            lower=self.lower[chosen],
            upper=self.upper[chosen],
            rows=self.rows[chosen],
            groups=groups,
            channels=None if self.channels is None else self.channels[chosen],
        )
        return part if a is None or self.totals is None else replace(part, totals=part.sums(a))

    def scaled(self, factor: float) -> "BoxQP":
        totals = None if self.totals is None else factor * self.totals
        return replace(self, lower=factor * self.lower, upper=factor * self.upper, totals=totals)

    def sums(self, a: Array) -> Array:
        return np.add.reduceat(a, self.starts)

    def spread(self, by_group: Array) -> Array:
        return by_group[0] if len(by_group) == 1 else by_group[self.groups]

    def by_row(self, a: Array, n: int) -> Array:
        """Each row's weight in β; one column for each channel if there are several."""
        if self.channels is None:
            return np.bincount(self.rows, a, n)
        return np.bincount(self.rows * self.width + self.channels, a, n * self.width).reshape(n, -1)

    def pick(self, by_row: Array) -> Array:
        """Each variable's entry of something that has one for each row and channel."""
        return by_row[self.rows] if self.channels is None else by_row[self.rows, self.channels]

    def free(self, a: Array) -> Array:
        return (self.lower < a) & (a < self.upper)

    def slackness(self, a: Array, e: Array) -> Array:
        """Each variable's share of the duality gap, for e with the levels taken out."""
        return (np.where(e > 0, self.upper, self.lower) - a) * e

    def start(self) -> Array:
        """A feasible point with few non-zeros: each group fills its variables in turn."""
        if self.totals is None or not self.totals.any():
            return np.zeros(len(self))
        room = self.upper - self.lower
        before = np.cumsum(room) - room
        wanted = self.spread(np.abs(self.totals) + before[self.starts]) - before
        return self.signs * np.clip(wanted, 0.0, room)

    def feasible(self, a: Array) -> Array:
        """A nearby point in the box with the right sums, without which it would bound nothing."""
        a = np.clip(a, self.lower, self.upper) + 0.0
        if self.totals is None:
            return a
        short = self.totals - self.sums(a)
        short *= np.abs(short) > ROUNDING * self.sums(np.abs(a))
        if not short.any():
            return a
        # Variables between their bounds make it up if they can, and any others if not.
        room = np.where(self.spread(short) > 0, self.upper, self.lower) - a
        room = np.where(np.isinf(room), np.abs(a).max() * np.sign(room) * (a != 0), room)
        inner = room * self.free(a)
        room = np.where(self.spread(np.abs(self.sums(inner)) > np.abs(short)), inner, room)
        return np.clip(
            a + room * self.spread(short / or_one(self.sums(room))), self.lower, self.upper
        )

    def best_levels(self, e: Array) -> Array:
        """The levels with the least primal objective: the middle one where several tie."""
        assert self.totals is not None
        if self.hard:
            return np.array([(e[self.upper > 0].max() + e[self.lower < 0].min()) / 2])
        # Far below all e the objective's slope is total − Σ upper, and each e adds its range.
        order = np.argsort(e) if len(self.starts) == 1 else np.lexsort((e, self.groups))
        ranges = (self.upper - self.lower)[order]
        climbed, last = np.cumsum(ranges), np.r_[self.starts[1:], len(e)] - 1
        needed = (climbed - ranges)[self.starts] + self.sums(self.upper) - self.totals
        flat = ROUNDING * len(e) ** 0.5 * climbed[-1]
        ends = np.clip(np.searchsorted(climbed, [needed - flat, needed + flat]), self.starts, last)
        return e[order[ends]].mean(axis=0)
