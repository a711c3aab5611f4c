"""Bad input gets an InputError that names the argument and the cause."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import optmodels as om
from tests.support import classification

X, y = classification(n=10)
LASSO = om.Lasso(X, y, 1)


def spoil(array, value):
    array = array.astype(type(value))
    array.flat[4] = value
    return array


DATA = [
    ({"X": spoil(X, np.nan)}, r"X contains NaN at \[1, 1\]"),
    ({"X": np.asfortranarray(spoil(X, np.inf))}, "X contains an infinite"),
    ({"X": sparse.csr_array(spoil(X, np.nan))}, r"X contains NaN at \[1, 1\]"),
    ({"X": spoil(X, np.nan), "sample_weight": [1, 0] * 5}, "X contains NaN"),
    ({"X": spoil(X, 1j)}, "X is complex"),
    ({"X": sparse.csr_array(spoil(X, 1j))}, "X is complex"),
    ({"X": X[:, 0]}, "X must be 2-D"),
    ({"X": X[:0], "y": []}, "X has no rows"),
    ({"X": X[:, :0]}, "X has no columns"),
    ({"X": [[1, 2], [3]]}, "X is ragged"),
    ({"X": X.astype(str)}, "X must hold real numbers"),
    ({"X": pd.DataFrame(spoil(X, np.nan)).convert_dtypes()}, "X's column '1' has a missing value"),
    ({"X": np.ma.masked_greater(X, 0)}, "X has masked"),
    ({"X": 1e200 * X}, "X is on a scale outside"),
    ({"X": 1e-200 * X}, "X is on a scale outside"),
    ({"y": y[:-1]}, "y has 9 rows"),
    ({"y": spoil(y, np.nan)}, "y contains NaN"),
    ({"y": spoil(y, 1j)}, "y is complex"),
    ({"y": np.ones((10, 2, 2))}, "y must be a vector"),
    ({"sample_weight": -np.ones(10)}, "sample_weight is negative"),
    ({"sample_weight": np.zeros(10)}, "sample_weight is zero"),
    ({"sample_weight": np.ones(3)}, "sample_weight has 3 rows"),
]


@pytest.mark.parametrize(
    "model", [om.LeastSquares, om.Ridge, om.Lasso, om.SoftMarginSVM, om.HardMarginSVM]
)
@pytest.mark.parametrize(("arguments", "message"), DATA)
def test_bad_data(model, arguments, message):
    with pytest.raises(om.InputError, match=message):
        model(**{"X": X, "y": y} | arguments)


CALLS = [
    (lambda: om.Ridge(X, y, -1), "lam must not be negative"),
    (lambda: om.Lasso(X, y, budget=-1), "budget must not be negative"),
    (lambda: om.Lasso(X, y, np.nan), "lam must be one finite number"),
    (lambda: om.Lasso(X, y, [1, 2]), "lam must be one finite number"),
    (lambda: om.Lasso(X, y, 1, budget=1), "not both"),
    (lambda: om.Lasso(X, y, 1, intercept="no"), "intercept must be True or False"),
    (lambda: om.solve(om.Lasso(X, y)), "needs lam or budget"),
    (lambda: om.SoftMarginSVM(X, y, 0), "C must be positive"),
    (lambda: om.SoftMarginSVM(X, np.ones(10)), "only one class"),
    (lambda: om.SoftMarginSVM(X, y, sample_weight=y > 0), "one class with positive sample_weight"),
    (lambda: om.SoftMarginSVM(X, ["a", None] * 5), "missing labels"),
    (lambda: om.SoftMarginSVM(X, ["a", np.nan] * 5), "missing labels"),
    (lambda: om.SoftMarginSVM(X, y, kernel="rbf"), "kernel must be a kernel"),
    (lambda: om.SoftMarginSVM(X, y, kernel=om.kernels.Gaussian), "kernel must be a kernel"),
    (lambda: om.solve(LASSO, "gurobi"), "solver for Lasso must be one of"),
    (lambda: om.solve(LASSO, "qr"), "solver for Lasso must be one of"),
    (lambda: om.solve(om.Ridge(X, y, budget=1), "osqp"), "'osqp' cannot take this model"),
    (lambda: om.solve(LASSO, "osqp", form="dual"), "form must be one of"),
    (lambda: om.solve(LASSO, form="norm"), "form chooses a CVXPY twin"),
    (lambda: om.solve(LASSO, tol=0), "tol must be positive"),
    (lambda: om.solve(X), "model must be a model"),
    (lambda: om.solve(LASSO).predict(X[:, :2]), "fitted on rows of shape"),
    (lambda: om.solve(LASSO).predict(spoil(X, np.nan)), "X contains NaN"),
    (lambda: om.certify(LASSO, [1, 2]), "coef must have shape"),
    (lambda: om.certify(LASSO, [1, 2, 3], 4), "intercept=False"),
    (lambda: om.crosscheck(LASSO, ["gurobi"]), "each of solvers"),
    (lambda: LASSO.replace(C=1), "no option 'C'"),
    (
        lambda: om.to_cvxpy(
            om.SoftMarginSVM(*classification(n=4000), kernel=om.kernels.Gaussian())
        ),
        "past the limit",
    ),
]


@pytest.mark.parametrize(("call", "message"), CALLS)
def test_bad_call(call, message):
    with pytest.raises(om.InputError, match=message):
        call()


def test_models_are_frozen():
    with pytest.raises(AttributeError, match="frozen"):
        LASSO.lam = 2
    other = LASSO.replace(budget=2, intercept=True)
    assert (other.lam, other.budget, other.intercept, LASSO.lam) == (None, 2, True, 1)
