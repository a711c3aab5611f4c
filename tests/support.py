"""Reference data, where it is present, and what several test files share."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"

GENERIC = ["osqp", "clarabel", *["ecos"] * (find_spec("ecos") is not None)]
CONIC = GENERIC[1:]
every_route = pytest.mark.parametrize("solver", [None, *GENERIC])
seeds = strategies.integers(0, 2**31)


def _path(name):
    if not REFERENCE.is_dir():
        pytest.skip("the reference data (../shared/reference) is not here")
    return REFERENCE / name


def csv(name):
    """A reference table's columns, by name."""
    table = np.genfromtxt(_path(name), delimiter=",", names=True, deletechars="")
    return {column: table[column] for column in table.dtype.names}


def stack(table, names):
    return np.column_stack([table[name] for name in names])


def features(table):
    return stack(table, [name for name in table if name.startswith("x")])


def reference_json(name):
    return json.loads(_path(name).read_text())


def regression(seed=0, n=60, p=6):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=p)
    return X, X @ (rng.normal(size=p) * (np.arange(p) % 2 == 0)) + 2 + rng.normal(size=n)


def classification(seed=0, n=80, p=3):
    X, y = regression(seed, n, p)
    return X, np.where(y > np.median(y), 1, -1)


def values(fit, X):
    """The fitted function on some rows, less any part of it that no prediction depends on."""
    f, family = fit.scores(fit.read(X)), getattr(fit, "family", None)
    return (f.T - f.T.mean(axis=0)).T if family in ("cox", "multinomial") else f


def assert_close(actual, expected, tol=1e-9):
    """Equal to within `tol` of the largest expected entry."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tol * np.abs(expected).max(initial=0))
