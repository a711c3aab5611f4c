"""What a fit leaves in its process: imports, thread limits, and other threads' fits."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import optmodels as om
from optmodels import threads
from tests.support import classification, regression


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


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("solver", [None, "osqp"])
def test_ctrl_c_ends_a_long_fit(solver):
    X, y = classification(0, 1500 if solver else 300000, 10)
    model = om.SoftMarginSVM(X, y, 1e3, om.kernels.Gaussian())
    om.solve(
        model.restrict(np.arange(100 if solver else 2000)), solver, tol=1e-2
    )  # loads and compiles
    timer = threading.Timer(0.7, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            om.solve(model, solver)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert threads.serial_blas.holders == 0
