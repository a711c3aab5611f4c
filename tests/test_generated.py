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
