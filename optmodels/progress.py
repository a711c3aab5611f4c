"""A progress bar for long work, shown only to somebody who is watching."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

# Seconds of work before a bar appears.
DELAY = 1.0


class Bar:
    """Counts the steps of a task. Only the outermost task shows; inner ones keep its clock going.

    Use it in a `with` statement. `total` may be unknown.
    """

    _shown: "Bar | None" = None
    _lock = threading.Lock()

    def __init__(self, label: str, total: int | None = None) -> None:
        self.label, self.total, self.done, self.start = label, total, 0, time.monotonic()
        self.display: Any = None

    def __enter__(self) -> "Bar":
        if Bar._shown is None and _watched():
            with Bar._lock:
                Bar._shown = Bar._shown or self
        return self

    def __exit__(self, *error: object) -> None:
        if Bar._shown is self:
            with Bar._lock:
                Bar._shown = None
                if self.display is not None:
                    self.display.close()

    def over(self, items: Sequence[Item]) -> Iterator[Item]:
        """`counted`, where the items are the whole task."""
        self.total = len(items)
        return self.counted(items)

    def counted(self, items: Iterable[Item], steps: int = 1) -> Iterator[Item]:
        """The items, each of which counts as some steps once the next is asked for."""
        for item in items:
            yield item
            self.advance(steps)

    def advance(self, steps: int = 1) -> None:
        if Bar._shown is not None:
            with Bar._lock:
                self.done += steps
                if Bar._shown is not None:
                    Bar._shown._draw()

    def _draw(self) -> None:
        if self.display is not None:
            self.display.total = self.total
            self.display.update(self.done - self.display.n)
        elif time.monotonic() - self.start >= DELAY:
            from tqdm import tqdm

            self.display = tqdm(
                desc=self.label,
                unit=" steps",
                total=self.total,
                initial=self.done,
                leave=False,
                miniters=0,
            )


def beat() -> None:
    """An iteration has ended: a step of a task with no total, and a tick of any other's clock."""
    if (bar := Bar._shown) is not None:
        bar.advance(bar.total is None)


def _watched() -> bool:
    """Whether standard error is a terminal or a notebook's cell."""
    stream = sys.stderr
    notebook = type(stream).__module__.startswith(("ipykernel", "marimo"))
    return notebook or (hasattr(stream, "isatty") and not stream.closed and stream.isatty())


def _forget() -> None:
    Bar._shown, Bar._lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
