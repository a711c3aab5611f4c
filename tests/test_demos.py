"""Every demo runs, and the command line, the page and the notebooks show it."""

import pytest

from optmodels.demos.demo import defaults, run, sliders
from optmodels.demos.markup import body
from optmodels.demos.registry import DEMOS


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_runs_and_agrees(name):
    demo = DEMOS[name]
    assert all(defaults(demo)[key] in slider.values for key, slider in sliders(demo).items())
    lesson = run(demo)
    assert lesson.agree
    assert "<table" in body(lesson.blocks)
