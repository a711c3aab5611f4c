"""The soak run's own checks must be able to fail."""

import os
import threading
from dataclasses import replace

import numpy as np
import pytest

import optmodels as om
from tests import problems, soak, verdicts
from tests.support import classification, regression
from tests.witnesses import proves


def misbehave(how):
    if how == "hang":
        threading.Event().wait()
    os._exit(3)


def test_hangs_and_crashes_are_outcomes():
    for how, limit, expected in (("hang", 0, "hang"), ("crash", 600, "raw exception")):
        ((_, outcome, *_),) = soak.run([(how,)], 1, limit, misbehave)
        assert outcome == expected


def test_a_wrong_fit_is_noticed_despite_its_certificate():
    model = om.Lasso(*regression(), budget=0.5)
    fit, poorer = om.solve(model), om.solve(model.replace(budget=0.49))
    assert not verdicts.objection(model, fit, poorer)
    assert "reports the objective" in verdicts.objection(model, replace(fit, coef=poorer.coef))
    assert "the twin's" in verdicts.objection(model, poorer, fit)
    assert "breaks a constraint" in verdicts.objection(model.replace(budget=0.49), fit)


@pytest.mark.parametrize(
    ("model", "spoil"),
    [
        (problems.model("conflict", 0), lambda w: {"inequality": w["inequality"] + 1}),
        (om.MinimumNorm(*regression()), np.abs),
        (om.HardMarginSVM(*classification()), lambda w: replace(w, weights=np.full(80, 1 / 40))),
        (om.GLMNet([[1], [2], [3], [4]], [0, 0, 1, 1], "binomial", 0), np.negative),
    ],
)
def test_a_false_witness_is_noticed(model, spoil):
    with pytest.raises((om.InfeasibleError, om.UnboundedError)) as caught:
        om.solve(model)
    assert proves(model, caught.value)
    assert not proves(model, caught.type("", spoil(caught.value.witness)))
