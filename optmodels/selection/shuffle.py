"""A seeded shuffle of the rows, any stretch of which can be worked out alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array

# Rows are shuffled within windows of this many, so that a block needs no more than its own.
WINDOW = 2**16


@dataclass(frozen=True)
class Shuffle:
    """Strata of these `sizes`, one after another; dealing their rows out in turn stratifies."""

    seed: int
    sizes: Array

    @classmethod
    def of(cls, seed: Any, sizes: Array) -> "Shuffle":
        if seed is None or isinstance(seed, np.random.Generator):
            seed = int(np.random.default_rng(seed).integers(2**53))
        return cls(validation.integer("seed", seed, least=0), sizes)

    def places(self, strata: Array, before: Array) -> Array:
        """The places of consecutive rows in these strata, which have had so many `before` them."""
        places, starts = np.empty(len(strata), dtype=np.int64), np.cumsum(self.sizes) - self.sizes
        for stratum in np.flatnonzero(counts := np.bincount(strata)).tolist():
            first, count = int(before[stratum]), counts[stratum]
            windows = range(first // WINDOW, (first + count - 1) // WINDOW + 1)
            own = np.concatenate([self._window(stratum, k) for k in windows])
            places[strata == stratum] = starts[stratum] + own[first % WINDOW :][:count]
        return places

    def held_out(self, places: Array, count: int) -> Array:
        """Which of some places are among `count` that are evenly spaced."""
        total = int(self.sizes.sum())
        return (2 * count * places + total - 1) // (2 * total) != (
            2 * count * (places + 1) + total - 1
        ) // (2 * total)

    def _window(self, stratum: int, k: int) -> Array:
        size = min(WINDOW, self.sizes[stratum] - k * WINDOW)
        places = np.empty(size, dtype=np.int64)
        places[np.random.default_rng([self.seed, stratum, k]).permutation(size)] = np.arange(size)
        return k * WINDOW + places
