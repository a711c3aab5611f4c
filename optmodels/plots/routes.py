"""The time that each route of a cross-check took."""

from matplotlib.axes import Axes

from optmodels.comparison import CrossCheck
from optmodels.plots import canvas
from optmodels.routes import GENERIC


def timings(crosscheck: CrossCheck, ax: Axes | None = None) -> Axes:
    """Draw one bar for each route, on a logarithmic axis; an uncertified route's is hatched.

    The times are those of a single run, with any import or compilation that it set off.

    Parameters
    ----------
    crosscheck
        From `om.crosscheck`.
    ax
        Where to draw; a new figure by default.
    """
    canvas.require("crosscheck", crosscheck, CrossCheck, "the result of om.crosscheck(model)")
    rows = crosscheck.rows
    times = [1e3 * row.seconds for row in rows]
    ax = canvas.axes(ax, "milliseconds", "")
    colours = [canvas.GREY if row.solver in GENERIC else "C0" for row in rows]
    bars = ax.barh(range(len(rows)), times, color=colours, log=True)
    for bar, row in zip(bars, rows, strict=True):
        if not row.certified:
            bar.set(facecolor="none", edgecolor="C3", hatch="//")
    notes = [
        f"{ms:,.{0 if ms >= 10 else 1}f}" + ("" if row.certified else ", not certified")
        for ms, row in zip(times, rows, strict=True)
    ]
    ax.bar_label(bars, notes, padding=3, fontsize="small")
    ax.set_yticks(range(len(rows)), [row.name for row in rows], **canvas.LITERAL)
    # The first route goes on top, and the longest bar leaves a third of the width for its note.
    shortest = min(times) / 3
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlim=(shortest, shortest * (max(times) / shortest) ** 1.5))
    return ax
