"""What every plot shares: its axes, its scale, and text that is drawn as it was typed."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from optmodels.arrays import Array
from optmodels.errors import InputError
from optmodels.frames import column_names

# Users' names are neither mathtext nor TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# The default colour cycle's length: a longer legend would repeat its colours.
MOST_NAMED = 10
# A grid that spans less than this ratio reads well on a linear axis.
LOG_SPAN = 20
# Past this many points, markers shrink and are rasterised.
CROWD = 500
GREY = "0.6"


def require(name: str, value: Any, kind: type, source: str) -> None:
    """Refuse an argument of the wrong type, and say where the right one comes from."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {source}, not a {type(value).__name__}.")


def axes(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """The given axes, or those of a new figure, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    require("ax", ax, Axes, "one matplotlib Axes")
    for label, text in ((ax.set_xlabel, xlabel), (ax.set_ylabel, ylabel)):
        # The setting outlasts the text, so mathtext stays on for a later label wherever it can.
        label(text, parse_math="$" not in text, usetex=False)
    return ax


def legend(
    ax: Axes, artists: Sequence[Artist], where: Literal["inside", "beside", "below"]
) -> None:
    """A legend of the artists' labels."""
    place: dict[str, Any] = {"loc": "best"}
    if where == "beside":
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    elif where == "below":
        # The padding, in font sizes, clears the ticks and the label of the x axis.
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4}
        place |= {"ncols": 3, "frameon": False}
    # matplotlib would drop a label that starts with "_", so the texts are set afterwards.
    box = ax.legend(artists, ["label"] * len(artists), fontsize="small", **place)
    for text, artist in zip(box.get_texts(), artists, strict=True):
        text.set(text=artist.get_label(), **LITERAL)


def named(artist: Artist, name: str) -> Artist:
    """Label an artist once it is drawn, since matplotlib would replace "" by a name of its own."""
    artist.set_label(name)
    return artist


def dots(count: int, area: float = 1.0, **more: Any) -> dict[str, Any]:
    """Scatter options under which `count` points stay distinct."""
    size = area * max(3.0, 22 * min(1.0, CROWD / count))
    return {"s": size, "lw": 0, "rasterized": count > CROWD} | more


def name_of(values: Any, default: str) -> str:
    """The name of a series or of a frame's only column, if it has one."""
    names = column_names(values) or [getattr(values, "name", None)]
    name = names[0] if len(names) == 1 else None
    return default if name is None or name == "" else str(name)


def describe(value: Any) -> str:
    """A parameter's value, short enough for a label."""
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def is_numeric(values: Sequence[Any]) -> bool:
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def lay_out(ax: Axes, values: Sequence[Any], *, linear: bool = False) -> Array:
    """Fit the x axis to a parameter's grid, and return each value's position on it.

    The axis is logarithmic if that spreads the grid more evenly, with a linear stretch down to a
    zero. Values that are not numbers, such as kernels, get a labelled tick each.
    """
    if not is_numeric(values):
        keys = [str(value) for value in values]
        ticks = dict(zip(keys, map(describe, values), strict=True))
        ax.set_xticks(range(len(ticks)), list(ticks.values()), rotation=20, ha="right", **LITERAL)
        return np.array([list(ticks).index(key) for key in keys], float)
    x = np.array(values, float)
    positive = np.unique(x[x > 0])
    if linear or x.min() < 0 or len(positive) < 3 or positive[-1] < LOG_SPAN * positive[0]:
        return x
    if _widest_gap(np.log(positive)) < _widest_gap(positive):
        if x.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=positive[0])
    return x


def _widest_gap(ascending: Array) -> float:
    return float(np.diff(ascending).max() / np.ptp(ascending))
