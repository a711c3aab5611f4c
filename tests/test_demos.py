"""Every demo runs, and the command line, the page and the notebooks show it."""

import os
import runpy
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import optmodels as om
from optmodels.comparison import CrossCheck
from optmodels.demos import cli, lasso_svm, least_squares, real_data, registry
from optmodels.demos.blocks import Formula, Numbers, Plot, axes
from optmodels.demos.demo import Lesson, defaults, run, sliders, title
from optmodels.demos.markup import mathml
from optmodels.demos.page import page
from optmodels.demos.registry import CHAPTERS, DEMOS

ENDS = [
    (name, parameter, value)
    for name, demo in DEMOS.items()
    for parameter, slider in sliders(demo).items()
    for value in (slider.values[0], slider.values[-1])
    if value != defaults(demo)[parameter]
]


class Document(HTMLParser):
    """The tags, attributes and text that a browser would find."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_names_are_unique():
    assert len(DEMOS) == sum(map(len, CHAPTERS.values()))


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_agrees_and_its_page_stands_alone(name):
    demo = DEMOS[name]
    assert all(defaults(demo)[key] in slider.values for key, slider in sliders(demo).items())
    lesson = run(demo)
    assert lesson.of(CrossCheck) and lesson.agree
    if demo in real_data.DEMOS:
        assert all(row.certified for report in lesson.of(CrossCheck) for row in report.rows)
    html = page({"Chapter": [lesson]})
    document = Document(html)
    assert document.tags.count("img") == len(lesson.of(Plot))
    assert "script" not in document.tags and "url(" not in html and "@import" not in html
    anchors = {f"#{each}" for each in document.values("id")}
    assert all(to in anchors or to.startswith("data:") for to in document.values("src", "href"))
    # LaTeX that the converter does not know is left as it was written.
    assert "\\" not in document.text and "$" not in document.text


@pytest.mark.parametrize(("name", "parameter", "value"), ENDS)
def test_a_demo_agrees_at_the_end_of_a_slider(name, parameter, value):
    assert run(DEMOS[name], **{parameter: value}).agree


def test_the_page_escapes_all_text():
    text = '"><script>&amp;</script>'
    frame = pd.DataFrame({text: [text]}, index=[text])
    blocks = [text, Formula(rf"\text{{{text}}}"), Plot(axes(), text), Numbers({text: text}), frame]
    document = Document(page({text: [Lesson(text, text, {text: text}, blocks)]}))
    assert "script" not in document.tags
    assert text in document.text and document.values("alt") == [text]


def test_formulas_keep_their_symbols():
    assert "".join(ElementTree.fromstring(mathml(r"a < \lambda \le b")).itertext()) == "a<λ≤b"


def test_listing_runs_nothing(capsys, tmp_path):
    assert cli.main(["--list", "-o", str(tmp_path / "page.html")]) == 0
    printed = capsys.readouterr().out
    assert all(name in printed and title(demo) in printed for name, demo in DEMOS.items())
    assert not list(tmp_path.iterdir())


def test_named_demos_reach_an_ascii_terminal_and_a_utf8_page(tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = python("-m", "optmodels", "projection", cwd=tmp_path, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    assert "slope: 1\n" in done.stdout and "they agree" in done.stdout
    document = Document((tmp_path / "demos.html").read_text(encoding="utf-8"))
    assert document.tags.count("section") == 1 and "‖y‖²" in document.text


def test_a_disagreement_fails_the_run_and_is_marked(monkeypatch, capsys, tmp_path):
    def lonely():
        """No second route."""
        yield om.crosscheck(om.LeastSquares([[1.0], [2.0]], [1.0, 3.0]), [])

    demos = [lonely, least_squares.projection]
    monkeypatch.setattr(registry, "CHAPTERS", {"Chapter": demos})
    monkeypatch.setattr(registry, "DEMOS", {demo.__name__: demo for demo in demos})
    assert cli.main(["-o", str(tmp_path / "page.html")]) == 1
    assert "NO AGREEMENT in lonely." in capsys.readouterr().out
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert (html.count("<section"), html.count("A cross-check disagrees")) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rigde"], "no demo is called rigde"),
        (["-o", "absent/page.html"], "a folder that exists"),
        (["-o", "."], "must be a file"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.main(arguments)
    assert message in capsys.readouterr().err


def test_a_missing_extra_is_named():
    hide = "import runpy, sys; sys.modules['latex2mathml'] = None"
    done = python("-c", f"{hide}; runpy.run_module('optmodels', run_name='__main__')")
    assert done.returncode == 1
    assert done.stderr.startswith("The demos need latex2mathml.") and "[demos]" in done.stderr


@pytest.mark.parametrize("chapter", [least_squares, lasso_svm], ids=["least_squares", "lasso_svm"])
def test_a_notebook_shows_every_demo_of_its_chapter(chapter):
    file = Path(__file__).parents[1] / "notebooks" / f"{chapter.__name__.split('.')[-1]}.py"
    outputs, _ = runpy.run_path(str(file))["app"].run()
    document = Document("".join(output.text for output in outputs if output is not None))
    assert all(title(demo) in document.text for demo in chapter.DEMOS)
    assert document.values("class").count("demo") == len(chapter.DEMOS)
    widgets = sum(tag in ("marimo-slider", "marimo-radio") for tag in document.tags)
    assert widgets == sum(len(sliders(demo)) for demo in chapter.DEMOS)
