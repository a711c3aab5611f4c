"""Fits that are interrupted or forked, run by test_process.py in a process of their own."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import dask.array as da
import numpy as np
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from threadpoolctl import threadpool_info

import optmodels as om
from optmodels import backends, threads
from tests.support import GENERIC, classification, regression

# Seconds of work before the signal, and after which it counts as lost.
DELAY, PATIENCE = 0.3, 30


def thread_state():
    return np.geterr(), os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None


def process_state():
    limits = {library["filepath"]: library["num_threads"] for library in threadpool_info()}
    return limits, list(warnings.filters), sys.stdout, thread_state()


def svm(n, kernel=None):
    return om.SoftMarginSVM(*classification(0, n, 10), 10, kernel)


def logistic(n, wrap=np.asarray, **options):
    return om.GLMNet(*map(wrap, classification(0, n, 30)), "binomial", **options)


def in_a_thread(work):
    def call():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(work).result()

    return call


ENDLESS = {
    "least squares": lambda: partial(om.solve, om.LeastSquares(*regression(0, 20000, 60))),
    "active set": lambda: partial(om.path, om.Lasso(*regression(0, 200, 400))),
    "constraints": lambda: partial(
        om.solve, om.ConstrainedLeastSquares(*regression(0, 20000, 60), lower=0)
    ),
    "kernel ridge": lambda: partial(
        om.solve, om.KernelRidge(*regression(0, 500), om.kernels.Gaussian(), 1)
    ),
    "Newton": lambda: partial(om.path, logistic(5000)),
    "interior point": lambda: partial(om.solve, svm(5000)),
    "SMO": lambda: partial(om.solve, svm(2000, om.kernels.Gaussian())),
    "cross-validation": lambda: partial(om.cross_validate, logistic(2000), 4),
    "Dask": lambda: partial(om.solve, logistic(4000, partial(da.from_array, chunks=500), lam=0.01)),
    "cross-check": lambda: partial(om.crosscheck, svm(200), ["clarabel"]),
}
"""What makes each route's work, which is repeated until the signal comes."""


def twin(solver):
    if solver in ("osqp", "highs"):
        return partial(om.solve, om.QuantileRegression(*regression(0, 4000, 30)), solver)
    return partial(om.solve, svm(800, om.kernels.Gaussian()), solver)


def without_flag():
    """As on Windows, where only the status shows Ctrl-C."""
    return mock.patch.object(backends, "_osqp_flag", lambda: None)(twin("osqp"))


LONG = {
    "OSQP in a thread": lambda: in_a_thread(twin("osqp")),
    "OSQP without its flag": without_flag,
    **{solver: partial(twin, solver) for solver in [*GENERIC, "highs"]},
}
"""Twins that get the signal while their solver runs."""


def signal_soon():
    """From outside, since a solver that holds the GIL would keep a timer's thread waiting."""
    return subprocess.Popen(["sh", "-c", f"sleep {DELAY}; kill -INT {os.getpid()}"])


def outcome(work, senders, before):
    end = time.monotonic() + PATIENCE
    try:
        while time.monotonic() < end:
            work()
    except KeyboardInterrupt:
        senders[0].wait()
        while time.monotonic() < end:  # Dask lets the tasks that have begun run out
            time.sleep(0.05)
            if process_state() == before:
                return "interrupted"
        return "left changes"
    return "lost"


def interrupt_repeated(work):
    work()  # loads and compiles
    before = process_state()
    return outcome(work, [signal_soon()], before)


def interrupt_solver(work):
    solve, senders = SolvingChain.solve_via_data, []

    def announced(*arguments):
        senders.extend([] if senders else [signal_soon()])
        return solve(*arguments)

    with mock.patch.object(SolvingChain, "solve_via_data", announced):
        return outcome(work, senders, process_state())


def fork():
    """The exit code of a child that fits, forked while another thread is inside a twin's solve."""
    large, small = om.Lasso(*regression(0, 20000, 60), 100), om.Lasso(*regression(), 10)
    expected, before = om.solve(large).coef, process_state()
    inside, done = threading.Event(), threading.Event()

    def occupy():
        with threads.serial_blas, backends._turn:
            inside.set()
            done.wait()

    def child():
        assert np.array_equal(om.solve(large).coef, expected)
        assert om.crosscheck(small).agree
        assert process_state() == before

    threading.Thread(target=occupy).start()
    inside.wait()
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    done.set()
    process.join(PATIENCE)
    return process.exitcode


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    outcomes = {route: interrupt_repeated(make()) for route, make in ENDLESS.items()}
    outcomes["fork"] = fork()
    outcomes |= {route: interrupt_solver(make()) for route, make in LONG.items()}
    print(json.dumps(outcomes), flush=True)
    os._exit(0)  # Ctrl-C can leave the queue of Dask's pool locked, which Python would wait on
