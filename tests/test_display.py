"""Results as text, HTML and frames; the progress bar."""

import io
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import optmodels as om
from optmodels import progress
from tests.support import assert_close, classification, regression

X, y = regression()
HOSTILE = "<script>alert(1)</script>&"
FRAME = pd.DataFrame(X, columns=[HOSTILE, "lam", "intercept", "two\nlines", "e", "f"])
THREE = np.array(["a", "<b>", "c"])[np.digitize(y, np.quantile(y, [0.3, 0.6]))]
RESULTS = {
    "fit": lambda: om.solve(om.Lasso(FRAME, y, 1)),
    "summary": lambda: om.solve(om.LeastSquares(FRAME.assign(**{"<i>": X[:, 0]}), y)).summary(),
    "quantile summary": lambda: om.solve(om.QuantileRegression(FRAME, y)).summary(),
    "classes": lambda: om.solve(om.GLMNet(FRAME, THREE, "multinomial", 0.1)),
    "pairs": lambda: om.solve(om.SoftMarginSVM(FRAME, THREE)),
    "kernel": lambda: om.solve(om.SoftMarginSVM(FRAME, THREE, kernel=om.kernels.Gaussian())),
    "kernel ridge": lambda: om.solve(om.KernelRidge(FRAME, y, om.kernels.Gaussian(), 1)),
    "path": lambda: om.path(om.GLMNet(FRAME, THREE, "multinomial", n_lams=5)),
    "orders": lambda: om.path(om.AutoRegression(y, 1), order=[1, 3]),
    "grid": lambda: om.cross_validate(om.GLMNet(FRAME, y), 3, l1_ratio=[0.5, 1], lam=[1, 0.1]),
    "kernels": lambda: om.cross_validate(
        om.EpsilonSVR(X, y), 3, kernel=[None, lambda A, B: A @ B.T]
    ),
    "no grid": lambda: om.cross_validate(om.LeastSquares(X, y)),
    "cross-check": lambda: om.crosscheck(om.Ridge(FRAME, y, 1), ["clarabel"]),
}


@pytest.mark.parametrize("name", RESULTS)
def test_html_shows_what_the_text_does_and_no_markup_of_the_users(name):
    result = RESULTS[name]()
    page = ElementTree.fromstring(result._repr_html_().replace("<br>", "<br/>"))
    allowed = {"div", "p", "strong", "br", "table", "thead", "tbody", "tr", "th", "td"}
    assert {node.tag for node in page.iter()} <= allowed
    assert " ".join(page.itertext()).split() == repr(result).split()
    frames = result.to_frame(), result.to_frame("polars")
    assert frames[0].reset_index().shape == frames[1].shape
    assert len(frames[1]) > 0


def test_frames_hold_the_numbers():
    model = om.Lasso(FRAME, y, intercept=True)
    path, cv = om.path(model), om.cross_validate(model)
    assert_close(path.to_frame()[list(FRAME)].to_numpy(), path.coefs)
    assert_close(path.to_frame()["(intercept)"].to_numpy(), path.intercepts)
    assert_close(cv.to_frame()["mse"].to_numpy(), cv.mean)
    assert cv.best.to_frame().loc[HOSTILE, "coef"] == cv.best.coef[0]
    fit = om.solve(om.LeastSquares(X, pd.DataFrame({"u": y, "v": -y})))
    assert_close(fit.to_frame()["v"].to_numpy()[1:], fit.coef[:, 1])
    path = RESULTS["path"]()
    assert_close(path.to_frame()["e:c"].to_numpy(), path.coefs[:, 4, 2])
    assert RESULTS["orders"]().to_frame()["lag 3"].astype(bool).tolist() == [False, True]


def test_a_wide_fit_prints_only_the_columns_in_use():
    fit = om.solve(om.Lasso(np.eye(500), np.arange(500), lam=2 * 497))
    assert [line.split()[0] for line in repr(fit).splitlines()[2:4]] == ["x498", "x499"]
    assert "other 498 coefficients are zero" in repr(fit)
    assert len(repr(om.solve(om.Ridge(np.eye(500), np.arange(500) + 1, 1))).splitlines()) < 40


class Terminal(io.StringIO):
    def isatty(self):
        return True


WORK = {
    "Cross-validation": lambda: om.cross_validate(om.Lasso(X, y)),
    "Path": lambda: om.path(om.GLMNet(X, y > 2, "binomial")),
    "Cross-check": lambda: om.crosscheck(om.Ridge(X, y, 1), ["qr"]),
    "Solving": lambda: om.solve(om.SoftMarginSVM(*classification(), kernel=om.kernels.Gaussian())),
}


@pytest.mark.parametrize("label", WORK)
def test_long_work_shows_one_bar_and_only_on_a_terminal(label, monkeypatch):
    def output(stream, delay):
        monkeypatch.setattr(sys, "stderr", stream)
        monkeypatch.setattr(progress, "DELAY", delay)
        WORK[label]()
        return stream.getvalue()

    assert output(io.StringIO(), 0.0) == output(Terminal(), np.inf) == ""
    shown = output(Terminal(), 0.0)
    assert [name for name in WORK if name in shown] == [label]


def test_an_error_ends_the_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "DELAY", 0.0)
    with pytest.raises(om.InfeasibleError):
        om.cross_validate(om.HardMarginSVM(X[:, :1], np.arange(len(y)) % 2))
    WORK["Path"]()
    assert "Path" in sys.stderr.getvalue()


def test_a_column_with_an_empty_name_is_shown():
    fit = om.solve(om.LeastSquares([[1]], pd.DataFrame({"": [2], "b": [3]})))
    assert repr(fit).splitlines()[3].split() == ["x0", "2", "3"]
