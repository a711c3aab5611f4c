"""A short run of the generator of awkward problems; `python -m tests.soak` is the long one."""

import pytest

from tests import problems
from tests.verdicts import FAULTS, verdict

# The problems that go through CVXPY, or end in a linear programme, cost ten times the others.
SEEDS = {"kernel machine": 24, "conflict": 24}


@pytest.mark.parametrize("name", problems.MODELS)
def test_awkward_problems_are_solved_or_rightly_refused(name):
    found = {seed: verdict(name, seed, twin=seed == 9) for seed in range(SEEDS.get(name, 120))}
    assert {seed: each for seed, each in found.items() if each[0] in FAULTS} == {}


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        pytest.param("poisson", 9001, id="a ridge term that outweighs a column"),
        pytest.param("mgaussian", 9001, id="the same for several responses"),
        pytest.param("conflict", 10399, id="a conflict between small limits"),
        pytest.param("conflict", 20965, id="a conflict whose multipliers need polishing"),
        pytest.param("constrained", 30457, id="a budget alone, missed at first"),
        pytest.param("gaussian", 30458, id="dependent columns under a penalty of rounding"),
        pytest.param("lasso budget", 30294, id="an exact fit on correlated columns"),
        pytest.param("lasso budget", 52154, id="no penalty on dependent sparse columns"),
        pytest.param("kernel hard margin", 56673, id="an interior point that cycles"),
        pytest.param("kernel hard margin", 50258, id="monomials that cancel"),
        pytest.param("kernel hard margin", 50650, id="monomials too narrow to show"),
        pytest.param("kernel hard margin", 71370, id="a margin that holds only by luck"),
        pytest.param("nu svm", 72670, id="a margin far below the columns' size"),
        pytest.param("poisson", 91070, id="a weak pull on nearly dependent columns"),
        pytest.param("penalised quantile", 10677, id="a penalty below rounding"),
        pytest.param("kernel machine", 10679, id="a small penalty on an exact fit"),
        pytest.param("nu svm", 3009, id="a margin in a narrow column"),
        pytest.param("nu svm", 3289, id="the same at the largest nu"),
        pytest.param("kernel hard margin", 673, id="a constant feature"),
        pytest.param("kernel hard margin", 761, id="a margin that rounding blurs"),
        pytest.param("kernel hard margin", 10009, id="a first separator far too long"),
    ],
)
def test_rare_problems(name, seed):
    outcome, details = verdict(name, seed)
    assert outcome not in FAULTS, details
