"""What a demo yields, in the order in which it is to be read.

| Block | Shown as |
| --- | --- |
| `str` | A paragraph. LaTeX goes between dollar signs |
| `Formula` | LaTeX on a line of its own |
| `Plot` | A figure with its caption. Neighbours stand side by side where there is room |
| `Numbers` | Named results |
| `pandas.DataFrame` | A table, with its index |
| `CrossCheck` | Its table. The run fails unless the routes agree |
| A fit, summary, path or cross-validation | Its own table |
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optmodels.comparison import CrossCheck, crosscheck
from optmodels.models.base import Model
from optmodels.verbs import solve

# In inches: two fit across a laptop, and the labels of one are legible on a phone.
FIGURE_SIZE = (4.8, 3.6)


@dataclass(frozen=True)
class Formula:
    """A displayed formula, as LaTeX without dollar signs. Several `parts` wrap on a phone."""

    parts: tuple[str, ...]

    def __init__(self, *parts: str) -> None:
        vars(self).update(parts=parts)


@dataclass(frozen=True)
class Plot:
    """The figure that holds `ax`, and a caption that says what to see in it."""

    ax: Axes
    caption: str


@dataclass(frozen=True)
class Numbers:
    """Results by name. The names are plain text, since a terminal shows them too.

    >>> Numbers({"rank": 2, "error": 1 / 3}).rows()
    [('rank', '2'), ('error', '0.3333')]
    """

    values: Mapping[str, Any]

    def rows(self) -> list[tuple[str, str]]:
        """Each name with its formatted value."""
        return [(name, number(value)) for name, value in self.values.items()]


class Tabular(Protocol):
    """Whatever shows itself as a table in a notebook."""

    def _repr_html_(self) -> str | None: ...


Block: TypeAlias = str | Formula | Plot | Numbers | CrossCheck | Tabular
Blocks: TypeAlias = Iterator[Block]


def number(value: Any) -> str:
    """A float to four digits, and anything else as it prints."""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def axes(**properties: Any) -> Axes:
    """The axes of a new figure, which pyplot does not track; `properties` go to `add_subplot`."""
    return Figure(figsize=FIGURE_SIZE, layout="constrained").add_subplot(**properties)


def checked(model: Model, solvers: Sequence[str] | None = None) -> CrossCheck:
    """`crosscheck`, after one solve that keeps compilation out of the table's times."""
    solve(model)
    return crosscheck(model, solvers)
