"""The self-contained HTML page."""

from collections.abc import Mapping, Sequence
from html import escape

from optmodels.demos.blocks import Numbers
from optmodels.demos.demo import Lesson
from optmodels.demos.markup import STYLE, body

# How to read a cross-check; the notebooks open with it too.
GUIDE = (
    "A cross-check solves one model by several routes: the fast path, and the textbook problem "
    "handed to general solvers through CVXPY. In its table, gap bounds the relative excess of the "
    "objective over the optimum, kkt is the largest violation of an optimality condition, and "
    "distance compares the fitted values with the fast path's. All three are 0 for an exact answer."
)

TEMPLATE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>optmodels: demos</title>
<style>{style}</style>
</head>
<body class="page">
<h1>Optimisation models, one idea at a time</h1>
<p>Every figure and result here was computed by <code>python -m optmodels</code>. The notebooks put
sliders on the settings under each title.</p>
<p>{guide}</p>
<nav id="table-of-contents">{contents}</nav>
<main>{chapters}</main>
</body>
</html>
"""


def page(chapters: Mapping[str, Sequence[Lesson]]) -> str:
    """The whole document. Chapters without a lesson are left out."""
    contents, sections = [], []
    for heading, lessons in chapters.items():
        if lessons:
            entries = "".join(map(_entry, lessons))
            contents.append(f"<strong>{escape(heading)}</strong><ol>{entries}</ol>")
            sections += [f"<h2>{escape(heading)}</h2>", *map(_section, lessons)]
    return TEMPLATE.format(
        style=STYLE, guide=escape(GUIDE), contents="\n".join(contents), chapters="\n".join(sections)
    )


def _entry(lesson: Lesson) -> str:
    warning = "" if lesson.agree else ' <span class="failed">A cross-check disagrees.</span>'
    return f'<li><a href="#{escape(lesson.name)}">{escape(lesson.title)}</a>{warning}</li>'


def _section(lesson: Lesson) -> str:
    settings = "".join(f" · {name} = {value}" for name, value in Numbers(lesson.settings).rows())
    return (
        f'<section id="{escape(lesson.name)}"><h3>{escape(lesson.title)}</h3>\n'
        f'<p class="settings"><code>{escape(lesson.name)}</code>{escape(settings)} · '
        f'<a href="#table-of-contents">contents</a></p>\n{body(lesson.blocks)}</section>'
    )
