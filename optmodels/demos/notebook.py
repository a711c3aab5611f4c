"""Sliders on a demo, in a marimo notebook.

marimo reruns the cells that read a control, but not the one that made it, so a demo takes two:

    projection_controls = controls(projection)
    projection_controls

    show(projection, projection_controls)
"""

from html import escape
from typing import Any

import marimo as mo

from optmodels.demos.demo import Demo, Slider, defaults, run, sliders, title
from optmodels.demos.markup import STYLE, body
from optmodels.demos.page import GUIDE


def introduction(heading: str) -> Any:
    """A notebook's title, and how to read what follows."""
    return mo.md(f"# {heading}\n\nMove a slider, and its demo is solved again. {GUIDE}")


def controls(demo: Demo) -> Any:
    """The demo's title above its sliders. Assign it to a global name, and display it."""
    start = defaults(demo)
    widgets = {name: _widget(slider, start[name]) for name, slider in sliders(demo).items()}
    heading = escape(title(demo)).replace("{", "{{").replace("}", "}}")
    return mo.md("\n\n".join([f"## {heading}", *(f"{{{name}}}" for name in widgets)])).batch(
        **widgets
    )


def show(demo: Demo, settings: Any) -> Any:
    """The demo, run at the present positions of its `controls`."""
    return mo.Html(f"<style>{STYLE}</style>{body(run(demo, **settings.value).blocks)}")


def _widget(slider: Slider, value: Any) -> Any:
    values = list(slider.values)
    if isinstance(value, str):
        return mo.ui.radio(values, value, label=slider.label, inline=True)
    return mo.ui.slider(
        steps=values, value=value, label=slider.label, show_value=True, debounce=True
    )
