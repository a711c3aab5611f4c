"""The LASSO's fast path."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

import optmodels as om
from tests.support import assert_close, regression


@pytest.mark.parametrize("shape", [(200, 20), (400, 300), (50, 1000)])
@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sparse.csr_array])
def test_matches_least_angle_regression(shape, store):
    X, y = regression(0, *shape)
    peer = linear_model.LassoLars(0.02, max_iter=10000).fit(X, y)
    fit = om.solve(om.Lasso(store(X), y, 2 * len(y) * 0.02, intercept=True))
    assert_close(fit.coef, peer.coef_)
    assert np.array_equal(fit.coef != 0, np.abs(peer.coef_) > 1e-12)
    assert fit.certificate.error < 1e-10
    by_budget = om.solve(om.Lasso(store(X), y, budget=fit.budget, intercept=True))
    assert_close(by_budget.coef, fit.coef)


def test_the_ends_of_the_path():
    X, y = regression()
    none = om.solve(om.Lasso(X, y, budget=0))
    assert not none.coef.any()
    assert none.lam == pytest.approx(2 * np.abs(X.T @ y).max())
    assert not om.solve(om.Lasso(X, y, 1e60)).coef.any()
    for model in (om.Lasso(X, y, 0), om.Lasso(X, y, budget=1e60)):
        assert_close(om.solve(model).coef, np.linalg.lstsq(X, y)[0])
