"""What a fit leaves in its process: imports, thread limits, and other threads' fits."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import optmodels as om
from optmodels import threads
from tests.support import regression


def test_importing_loads_nothing_heavy():
    code = "import sys, optmodels; print({'numba', 'cvxpy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_concurrent_fits_agree_and_restore_the_thread_limits():
    X, y = regression(0, 20000, 60)
    model = om.Lasso(X, y, 100)
    expected, before = om.solve(model).coef, threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        fits = list(pool.map(om.solve, [model] * 8))
    assert all(np.array_equal(fit.coef, expected) for fit in fits)
    assert threadpool_info() == before


@pytest.mark.parametrize("culprit", [0, 1])
def test_an_error_in_any_thread_reaches_the_caller(culprit):
    def work(item):
        if item == culprit:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        threads.each(work, range(100), flops=1e9)
    assert threads.serial_blas.holders == 0
