"""What each least-squares demo teaches is true of the numbers that it shows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from optmodels.demos import least_squares as demos
from optmodels.demos.blocks import Plot
from optmodels.demos.demo import run


def curve(lesson, label):
    """The heights of the line with this label."""
    lines = (line for plot in lesson.of(Plot) for line in plot.ax.lines)
    return next(np.asarray(line.get_ydata()) for line in lines if line.get_label() == label)


@pytest.mark.parametrize("middle", [-1, 1.5, 3.5])
def test_the_residual_is_at_right_angles_to_the_columns(middle):
    numbers = run(demos.projection, middle=middle).numbers
    assert [numbers["slope"], numbers["intercept"]] == approx(
        np.polyfit([0, 1, 2], [0.5, middle, 2.5], 1), abs=1e-12
    )
    assert numbers["largest entry of |Xᵀr|"] < 1e-13
    assert numbers["‖Xb‖² + ‖r‖², the same by Pythagoras"] == approx(numbers["‖y‖²"])


def test_the_normal_equations_lose_twice_the_digits():
    lesson = run(demos.conditioning, power=10)
    for label, rate in (("normal equations", 2), ("QR", 1)):
        powers = np.arange(2, 8 if rate == 2 else 13)
        slope = np.polyfit(powers, np.log10(curve(lesson, label)[powers]), 1)[0]
        assert slope == approx(rate, abs=0.35)
    assert lesson.numbers["condition number of X"] == approx(1e10, rel=1e-3)
    assert lesson.numbers["error of the normal equations"] == "no answer"
    assert lesson.numbers["error of QR"] < 1e-5
    assert curve(lesson, "XᵀX, as computed")[-1] > 10 * curve(lesson, "XᵀX, exact")[-1]


@pytest.mark.parametrize(("second", "step"), [(2, 1.5), (0.5, -2)])
def test_a_step_in_the_null_space_only_lengthens_the_solution(second, step):
    numbers = run(demos.minimum_norm, second=second, step=step).numbers
    assert numbers["distance of b* from the formula's answer"] < 1e-14
    assert numbers["‖b* + tz‖²"] == approx(numbers["‖b*‖²"] + step**2)
    assert numbers["A(b* + tz)"] == approx(3)


@pytest.mark.parametrize(("budget", "sign"), [(600, 1), (1500, -1)])
def test_constraints_make_the_plan_practical_at_a_price(budget, sign):
    lesson = run(demos.advertising, budget=budget)
    (plans,) = lesson.of(pd.DataFrame)
    assert plans.loc["unconstrained"].min() < 0 <= plans.loc["budget and s ≥ 0"].min()
    assert list(plans["total"][1:]) == [budget, budget]
    assert plans["RMS miss in views"].is_monotonic_increasing
    price, fall = lesson.numbers.values()
    assert price == approx(fall) and np.sign(price) == sign


def test_weights_narrow_the_estimate_only_when_noise_differs():
    ordinary, weighted, by_matrix, by_sample_weight = run(demos.weights, ratio=10).numbers.values()
    assert weighted < ordinary / 3
    assert by_matrix == approx(by_sample_weight)
    ordinary, weighted, *_ = run(demos.weights, ratio=1).numbers.values()
    assert weighted == approx(ordinary)


@pytest.mark.parametrize("power", [-9, 2])
def test_held_out_error_finds_a_better_penalty_than_either_extreme(power):
    lesson = run(demos.ridge, power=power)
    distance = "RMS distance from the true curve at the {} λ"
    assert lesson.numbers[distance.format("best")] < lesson.numbers[distance.format("chosen")] / 2
    assert (np.diff(curve(lesson, "training")) < 0).all()
    held_out = curve(lesson, "held out")
    assert held_out.min() < min(held_out[0], held_out[-1]) / 2


def test_more_lags_predict_temperatures_better():
    no_change, one_step, forecast = run(demos.autoregression, order=8).numbers.values()
    assert one_step < no_change / 2 and one_step < forecast
    _, with_a_day, forecast_with_a_day = run(demos.autoregression, order=25).numbers.values()
    assert with_a_day < one_step / 2 and forecast_with_a_day < forecast / 10


def test_quadratic_lags_recover_the_map():
    lesson = run(demos.nonlinear_autoregression, noise=0)
    (coefficients,) = lesson.of(pd.DataFrame)
    assert list(coefficients.loc["fitted"]) == approx([1, 0, 0.3, -1.4, 0, 0])
    linear, quadratic, apart = lesson.numbers.values()
    assert linear > 0.5 and quadratic < 1e-10 and apart < 1e-10
    linear, quadratic, _ = run(demos.nonlinear_autoregression).numbers.values()
    assert quadratic < linear / 5


@pytest.mark.parametrize(("degree", "width", "terms"), [(2, 2, 6), (4, 16, 4845)])
def test_the_kernel_predicts_as_its_features_do(degree, width, terms):
    lesson = run(demos.kernel_trick, degree=degree, width=width)
    assert lesson.numbers["unknowns with explicit features"] == terms
    assert lesson.numbers["largest difference in prediction"] < 1e-10
    assert curve(lesson, "new rows").std() > 0.1
