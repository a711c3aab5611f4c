"""Row blocks, which are only ever reduced to small sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from optmodels import threads
from optmodels.arrays import Array, Index, Matrix

# Entries in a block of a memory map.
BLOCK_ENTRIES = 2**20


class Block(NamedTuple):
    """The rows at one `place` among the blocks, with weights `s`. X may have any real type."""

    place: int
    X: Matrix
    y: Array
    s: Array
    offset: Array | None = None
    folds: Array | None = None

    def take(self, rows: Index) -> "Block":
        parts: Any = (None if values is None else values[rows] for values in self[1:])
        return Block(self.place, *parts)


Work = Callable[[Block], Any]
Merge = Callable[[Sequence[Any]], Any]


def add(parts: Sequence[Any]) -> Any:
    """Sum arrays, or tuples of them."""
    if isinstance(parts[0], tuple):
        return tuple(map(add, zip(*parts, strict=True)))
    return sum(parts[1:], parts[0])


def merged(merge: Merge, *parts: Any) -> Any:
    """A block with no weighted row leaves None."""
    present = [part for part in parts if part is not None]
    return merge(present) if present else None


class Blocks:
    """Rows that can be summed over, wherever they are."""

    def reduce(self, work: Work, merge: Merge = add) -> Any:
        """One pass: `merge` what `work` makes of each block, always in the same order."""
        raise NotImplementedError


def apply(work: Work, block: Block) -> Any:
    return work(block) if block.s.any() else None


@dataclass(frozen=True, eq=False, kw_only=True)
class Slices(Blocks):
    """The rows of one array, such as a memory map, shared among this process's threads."""

    whole: Block

    def reduce(self, work: Work, merge: Merge = add) -> Any:
        def play(hand: Any) -> Any:
            total = None
            for rows in hand:
                total = merged(merge, total, apply(work, self.whole.take(rows)))
            return total

        return merged(merge, *threads.share(play, cut(self.whole.X), float("inf")))


def cut(X: Array) -> list[slice]:
    """The rows of each block of an array."""
    return threads.slices(len(X), BLOCK_ENTRIES // X.shape[1] + 1)
