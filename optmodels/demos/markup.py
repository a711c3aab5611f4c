"""A demo's blocks as HTML that fetches nothing. The page and the notebooks share it."""

import base64
import io
import re
from html import escape, unescape
from importlib.resources import files
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import tostring

import pandas as pd
from latex2mathml.converter import convert_to_element

from optmodels.comparison import CrossCheck
from optmodels.demos.blocks import Block, Formula, Numbers, Plot, number

STYLE = files("optmodels.demos").joinpath("style.css").read_text(encoding="utf-8")
# Twice the size at which a figure is shown, for dense screens.
DOTS_PER_INCH = 190


def mathml(latex: str, display: bool = False) -> str:
    """LaTeX as MathML, with sums and fractions at full size if it is for `display`."""
    root = convert_to_element(latex, display="block" if display else "inline")
    # The converter's tree holds entities as text. Its own serialiser would unescape "<" too.
    for element in root.iter():
        element.text = element.text and unescape(element.text)
    return tostring(root, encoding="unicode", short_empty_elements=False)


def prose(text: str) -> str:
    """Escaped text, with MathML for whatever stands between dollar signs.

    >>> prose("a < b")
    'a &lt; b'
    """
    pieces = re.split(r"\$([^$]+)\$", text)
    return "".join(mathml(piece) if i % 2 else escape(piece) for i, piece in enumerate(pieces))


def figure(plot: Plot) -> str:
    """An inline PNG above its caption."""
    image = io.BytesIO()
    whole: Any = plot.ax.figure
    whole.savefig(image, format="png", dpi=DOTS_PER_INCH, facecolor="white")
    source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
    return (
        f'<figure><img src="{source}" alt="{escape(plot.caption.replace("$", ""))}">'
        f"<figcaption>{prose(plot.caption)}</figcaption></figure>"
    )


def element(block: Block) -> str:
    """One block."""
    match block:
        case str():
            return f"<p>{prose(block)}</p>"
        case Formula():
            parts = "".join(f"<span>{mathml(part, display=True)}</span>" for part in block.parts)
            return f'<div class="formula">{parts}</div>'
        case Plot():
            return figure(block)
        case Numbers():
            table = pd.DataFrame(block.rows()).to_html(header=False, index=False, border=0)
            return f'<div class="numbers">{table}</div>'
        case CrossCheck():
            return f'<div class="wide check"><small>Cross-check</small>{block._repr_html_()}</div>'
        case pd.DataFrame():
            table = block.to_html(float_format=number, na_rep="-", border=0)
        case _:
            table = block._repr_html_()
    return f'<div class="wide">{table}</div>'


def body(blocks: list[Block]) -> str:
    """The blocks in order, with neighbouring figures in one row."""
    parts = []
    for are_plots, neighbours in groupby(blocks, lambda block: isinstance(block, Plot)):
        html = "\n".join(map(element, neighbours))
        parts.append(f'<div class="figures">{html}</div>' if are_plots else html)
    return '<div class="demo">{}</div>'.format("\n".join(parts))
