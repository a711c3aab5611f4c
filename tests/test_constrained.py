"""Least squares under constraints."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import optimize

import optmodels as om
from tests import problems, verdicts
from tests.support import CONIC, assert_close, csv, every_route, regression, seeds, stack

SIMPLEX = {"equality": ([[1, 1]], [1]), "lower": 0}


@every_route
def test_advertising(solver):
    table = csv("vmls/advertising.csv")
    R, target = stack(table, table), np.full(10, 1000)
    fit = om.solve(om.LeastSquares(R, target), solver)
    assert_allclose(fit.coef, [62.076625, 99.985004, 1442.837463], atol=1e-6)
    assert np.sqrt(fit.objective / 10) == pytest.approx(132.638190, abs=1e-6)
    fixed = om.solve(om.ConstrainedLeastSquares(R, target, equality=(np.ones(3), 1284)), solver)
    assert_allclose(fixed.coef, [315.168185, 109.866433, 858.965382], atol=1e-2 if solver else 1e-6)


@every_route
@pytest.mark.parametrize("s", [1e-4, 1e6])
def test_small_and_large_data(solver, s):
    model = om.ConstrainedLeastSquares(s * np.eye(2), s * np.array([0.9, 0.3]), **SIMPLEX)
    fit = om.solve(model, solver)
    assert_close(fit.coef, [0.8, 0.2], 1e-5 if solver else 1e-14)
    assert_close(fit.multipliers["equality"], [0.2 * s * s], 1e-4)
    with pytest.raises(om.InfeasibleError, match=r"equality\[0\] and l1_budget") as caught:
        om.solve(model.replace(l1_budget=0.9), solver)
    assert list(caught.value.witness) == ["equality", "l1_budget"]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"lower": [0, 2, 0], "upper": 1}, r"lower\[1\] and upper\[1\]"),
        ({"equality": ([[1, 1, 0], [0, 0, 1], [2, 2, 0]], [1, 5, 3])}, r"equality\[0, 2\]"),
        ({"equality": ([[1, 1, 1]], [1]), "upper": 0.3}, r"equality\[0\] and upper\[0, 1, 2\]"),
        (
            {"inequality": ([[0, 0, 1], [1, 1, 0]], [9, -1e-9]), "lower": 0},
            r"inequality\[1\] and lower\[0, 1\]",
        ),
    ],
)
def test_conflicts_are_named(constraints, message):
    with pytest.raises(om.InfeasibleError, match=message):
        om.solve(om.ConstrainedLeastSquares(*regression(0, 20, 3), **constraints))


@given(seeds)
def test_bounds_match_scipy_and_are_met_exactly(seed):
    X, y = regression(seed, 30, 10)
    fit = om.solve(om.ConstrainedLeastSquares(X, y, lower=-0.3, upper=0.1))
    peer = optimize.lsq_linear(X, y, (-0.3, 0.1), "bvls")
    assert_close(fit.coef, peer.x)
    assert np.array_equal((fit.coef == 0.1) * 1 - (fit.coef == -0.3), peer.active_mask)


@given(seeds)
def test_special_cases_match_their_own_models(seed):
    X, y = regression(seed)
    for options, model in (
        ({"l1_budget": 0.7}, om.Lasso(X, y, budget=0.7, intercept=True)),
        ({"ridge": 4}, om.Ridge(X, y, 4, intercept=True)),
    ):
        fit = om.solve(om.ConstrainedLeastSquares(X, y, intercept=True, **options))
        assert_close(fit.coef, om.solve(model).coef)
        assert np.array_equal(fit.coef == 0, om.solve(model).coef == 0)


@pytest.mark.parametrize("shape", [(60, 8), (6, 8)])
@pytest.mark.parametrize("seed", range(4))
def test_every_constraint_at_once(shape, seed):
    (X, y), rng = regression(seed, *shape), np.random.default_rng(seed)
    C, G = np.ones((2, 8)) * [[1], [2]], rng.normal(size=(5, 8))
    h = G.mean(axis=1) + 0.2
    model = om.ConstrainedLeastSquares(
        X,
        y,
        equality=(C, [1, 2]),
        inequality=(G, h),
        lower=-0.2,
        upper=0.5,
        l1_budget=1.5,
        ridge=0.1,
    )
    fit = om.solve(model)
    b, found = fit.coef, fit.multipliers
    slope = 2 * X.T @ (X @ b - y) + 0.2 * b + found["equality"] @ C + found["inequality"] @ G
    slope += found["upper"] - found["lower"]
    assert_allclose(slope[b != 0], -found["l1_budget"] * np.sign(b[b != 0]), atol=1e-9)
    assert abs(found["inequality"] @ (G @ b - h)) < 1e-10
    report = om.crosscheck(model, CONIC)
    assert report.agree
    assert all(row.certified for row in report.rows)
    assert om.certify(model, b).ok
    assert not om.certify(model, 0.99 * b + 0.01 / 8).ok
    assert not om.certify(model, 1.01 * b).ok


def test_a_capped_portfolio_can_be_cross_validated():
    X, y = regression(0, 40, 60)
    model = om.ConstrainedLeastSquares(X, y, equality=(np.ones(60), 1), lower=0, upper=0.1)
    assert om.crosscheck(model).agree
    cv = om.cross_validate(model, 4, ridge=[0, 1, 100], upper=[0.05, 0.2])
    assert cv.best.coef.sum() == pytest.approx(1, abs=1e-14)
    assert cv.best.coef.min() == 0
    assert cv.best.coef.max() == cv.best_value["upper"]
    assert om.cross_validate(model, 4).best.objective == om.solve(model).objective


@pytest.mark.parametrize(
    ("constraints", "expected"),
    [
        ({"lower": 0}, [1, 2, 0]),
        ({"upper": [9, 1, 9], "lower": [-9, -9, 0]}, [3, 1, 0]),
        ({"l1_budget": 2.6}, [0.1, 2.4, -0.1]),
        ({"equality": ([[1, 0, -1]], [0])}, [0, 2.5, 0]),
        ({"inequality": ([[-1, 1, 0], [0, 0, -1]], [0, 0])}, [5 / 3, 5 / 3, 0]),
    ],
)
def test_a_tie_goes_to_the_least_norm(constraints, expected):
    fit = om.solve(om.ConstrainedLeastSquares([[1, 2, -1]], [5], **constraints))
    assert_close(fit.coef, expected)


@given(seeds)
def test_the_tie_break_is_the_limit_of_a_vanishing_ridge(seed):
    X, y = regression(seed, 6, 15)
    model = om.ConstrainedLeastSquares(X, y, lower=0, upper=1, equality=(np.ones(15), 4))
    assert_close(om.solve(model).coef, om.solve(model.replace(ridge=1e-10)).coef, 1e-4)


@pytest.mark.parametrize("seed", [1465, 1921, 2337])
def test_dense_constraints_over_columns_far_apart_in_scale(seed):
    model = problems.model("constrained", seed)
    assert model.design.norms.max() > 1e15 * model.design.norms.min()
    assert verdicts.judge(model, twin=True) == ("certified", "")


@pytest.mark.parametrize("seed", [264, 1224, 1448, 2877, 4348, 7844])
@pytest.mark.parametrize("order", [1, -1])
def test_of_tied_optima_the_shortest_is_found_in_either_order_of_the_rows(seed, order):
    """It is the limit of the optimum under a vanishing ridge term."""
    model = problems.model("constrained", seed)
    fit = om.solve(model.restrict(np.arange(len(model.y))[::order]))
    assert_close(fit.coef, om.solve(model.replace(ridge=1e-8)).coef, 1e-5)
