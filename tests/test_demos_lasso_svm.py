"""What each demo of the LASSO and SVM chapter teaches is true of the numbers that it shows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from optmodels.demos import lasso_svm as demos
from optmodels.demos.blocks import Plot
from optmodels.demos.demo import run


def table(demo, **values):
    (frame,) = run(demo, **values).of(pd.DataFrame)
    return frame


@pytest.mark.parametrize(("radius", "place"), [(1.0, "corner"), (2.0, "edge"), (3.0, "nothing")])
def test_only_the_diamond_gives_zeros_and_only_at_a_corner(radius, place):
    lesson = run(demos.l1_and_l2_balls, radius=radius)
    b1, b2, _, ridge_b2, last_corner = lesson.numbers.values()
    assert place in lesson.of(Plot)[0].caption
    assert (b2 == 0) == (radius <= last_corner) == (place == "corner")
    assert b1 + b2 == approx(min(radius, 2.7))
    assert ridge_b2 > 0.1


def test_the_halves_add_up_to_the_norm_only_under_a_tight_budget():
    error, norm, total, spare_norm, spare_total = run(demos.plus_and_minus).numbers.values()
    assert error < 1e-5
    assert norm == approx(50) == total
    assert spare_total > 1.1 * spare_norm


@pytest.mark.parametrize(("lam", "estimate"), [(3.0, 1.25), (3.0, -2.5), (0.5, 3.0)])
def test_each_answer_is_the_mode_of_its_posterior(lam, estimate):
    answer, mode, mean = table(demos.priors, lam=lam, estimate=estimate).to_numpy().T
    assert answer == approx(mode, abs=5e-4)
    assert (answer[0] == 0) == (abs(estimate) <= lam / 2)
    assert 0 < mean[0] / estimate < 1


def test_cross_validation_keeps_the_real_columns_and_drops_decoys():
    truth, plain, best, simple = table(demos.glmnet_path).to_numpy()
    assert simple[3] < best[3] < plain[3]
    assert max(best[4], simple[4]) < plain[4]
    shares = np.array([best[:3], simple[:3]]) / truth[:3]
    assert ((shares > 0) & (shares < 1)).all()


def test_a_quantile_line_splits_the_cars_and_the_fan_opens():
    slopes = []
    for tau in (0.1, 0.5, 0.9):
        below, not_above, on, slope, _ = run(demos.quantile_regression, tau=tau).numbers.values()
        assert below <= tau <= not_above
        assert on >= 2
        slopes.append(slope)
    assert slopes == sorted(slopes)


def test_slack_buys_a_wider_margin_and_a_high_price_gives_the_hard_one():
    cheap, dear = (table(demos.margins, C=C) for C in (0.3, 1000.0))
    assert cheap.margin["soft margin"] > 3 * cheap.margin["hard margin"]
    assert cheap["total slack"]["soft margin"] > cheap["total slack"]["hard margin"] == 0
    assert dear.margin["soft margin"] == approx(dear.margin["hard margin"])


def test_a_stray_point_within_the_other_class_leaves_only_the_soft_margin():
    lesson = run(demos.margins, stray=-2.0)
    assert "infeasible" in lesson.of(Plot)[0].ax.get_title()
    assert lesson.of(pd.DataFrame)[0].misclassified.to_dict() == {"soft margin": 1}


@pytest.mark.parametrize("C", [0.01, 1.0, 100.0])
def test_primal_and_dual_meet_and_the_multipliers_obey_kkt(C):
    lesson = run(demos.primal_and_dual, C=C)
    primal, dual, apart, change = lesson.numbers.values()
    assert primal == approx(dual)
    assert max(apart, change) < 1e-4
    (kinds,) = lesson.of(pd.DataFrame)
    assert kinds.points.sum() == 50
    assert kinds["largest α"]["beyond the margin"] == 0
    assert kinds["least α"]["short of the margin"] == approx(C)


def test_both_kernels_halve_the_error_of_a_line():
    line, cubic, wide, narrow = table(demos.svm_kernels).to_dict("records")
    assert max(cubic["fresh error"], wide["fresh error"]) < line["fresh error"] / 2
    assert narrow["support vectors"] > 2 * wide["support vectors"]


def test_a_large_c_overfits_and_a_small_one_leans_on_every_point():
    large, chosen = table(demos.effect_of_c).to_dict("records")
    assert large["training error"] < chosen["training error"]
    assert large["fresh error"] > chosen["fresh error"]
    assert table(demos.effect_of_c, C=0.01)["support vectors"].iloc[0] > 75
