"""What a fit leaves in its process: imports, thread limits, and other threads' fits."""

import ctypes
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import numba
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from joblib import Parallel, delayed
from numba.extending import overload

import optmodels as om
from optmodels import threads
from optmodels.compiled.jit import _DIGEST, jit
from tests import disturbed
from tests.support import GENERIC, assert_close, classification, regression

ROOT = Path(__file__).resolve().parents[1]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")


def python(*arguments, cwd=ROOT, env=None):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, text=True, cwd=cwd, env=env, timeout=600).strip()


def test_importing_loads_nothing_heavy():
    code = "import sys, optmodels; print({'numba', 'cvxpy', 'sklearn'} & set(sys.modules))"
    assert python("-c", code) == "set()"


def test_concurrent_fits_agree_and_leave_the_process_as_it_was():
    small = om.Lasso(*regression(), 10)
    jobs = [
        (om.Lasso(*regression(0, 20000, 60), 100), None),
        (om.GLMNet(*classification(0, 5000, 40), "binomial", 0.01), None),
        (om.QuantileRegression(*regression(0, 5000, 20)), None),
        (om.SoftMarginSVM(*classification(0, 2000), 1, om.kernels.Gaussian()), None),
        *((small, solver) for solver in [*GENERIC, "highs"]),
    ]

    def objective(job):
        before = disturbed.thread_state()
        fit = om.solve(*job)
        assert disturbed.thread_state() == before
        return fit.objective

    expected, before = list(map(objective, jobs)), disturbed.process_state()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective, jobs * 3)) == expected * 3
    assert disturbed.process_state() == before


@pytest.mark.parametrize("culprit", [0, 1])
def test_an_error_in_any_thread_reaches_the_caller(culprit):
    def work(item):
        if item == culprit:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        threads.each(work, range(100), flops=1e9)
    assert threads.serial_blas.holders == 0


@pytest.mark.parametrize("step", range(2))
def test_ctrl_c_between_two_libraries_leaves_their_limits(step, monkeypatch):
    before, last, calls = disturbed.process_state(), threads._libraries()[-1], itertools.count()
    limit = last.set_num_threads

    def interrupted(count):
        if next(calls) == step:
            raise KeyboardInterrupt
        limit(count)

    monkeypatch.setattr(last, "set_num_threads", interrupted)
    with pytest.raises(KeyboardInterrupt):
        om.solve(om.LeastSquares([[1.0], [2.0]], [1.0, 3.0]))
    assert disturbed.process_state() == before


def test_ctrl_c_that_skips_the_end_of_a_hold_leaves_the_limits(monkeypatch):
    def skipped(*arguments):
        raise KeyboardInterrupt

    before, model = disturbed.process_state(), om.LeastSquares([[1.0], [2.0]], [1.0, 3.0])
    monkeypatch.setattr(type(threads.serial_blas), "__exit__", skipped)
    with pytest.raises(KeyboardInterrupt):
        om.solve(model)
    assert disturbed.process_state() == before and threads.serial_blas.holders == 0


def test_any_thread_may_be_the_last_to_let_go_of_blas():
    before = disturbed.process_state()
    with ThreadPoolExecutor(1) as pool:
        with threads.serial_blas:
            pool.submit(threads.serial_blas.__enter__).result()
        pool.submit(threads.serial_blas.__exit__).result()
    assert disturbed.process_state() == before


def test_a_hand_is_played_when_every_worker_is_busy(monkeypatch):
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(threads.serial_blas, "pool", pool)
        busy = pool.submit(done.wait, 30)
        assert threads.mapped(abs, range(0, -4, -1), flops=1e9) == [0, 1, 2, 3]
        done.set()
    assert busy.result()


def test_every_thread_has_the_callers_error_state():
    def state(item):
        time.sleep(0.01)
        return np.geterr()["divide"]

    with np.errstate(divide="ignore"):
        assert threads.mapped(state, range(4), flops=1e9) == ["ignore"] * 4


@pytest.mark.parametrize("solver", [*GENERIC, "highs"])
def test_a_twin_silences_no_other_thread(solver, monkeypatch, capsys):
    def bystander():
        print("heard")
        with pytest.raises(UserWarning):
            warnings.warn("heard", stacklevel=1)

    def solve_in_company(*arguments):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(bystander).result()
        return solve(*arguments)

    solve = SolvingChain.solve_via_data
    monkeypatch.setattr(SolvingChain, "solve_via_data", solve_in_company)
    assert om.solve(om.Ridge(*regression(), 1), solver).certificate.ok
    assert set(capsys.readouterr().out.splitlines()) == {"heard"}


def test_fits_under_joblib_agree():
    models = [om.Lasso(*regression(0, 20000, 60), 100), om.QuantileRegression(*regression())]
    fits = Parallel(2)(delayed(om.solve)(model) for model in models)
    for model, fit in zip(models, fits, strict=True):
        assert_close(fit.coef, om.solve(model).coef)


def test_a_fit_outlives_the_main_thread():
    code = """if True:
        import threading, optmodels as om
        from tests.support import regression
        model = om.LeastSquares(*regression(0, 20000, 60))
        def late():
            threading.main_thread().join()
            print(om.solve(model).certificate.ok)
        threading.Thread(target=late).start()
    """
    assert python("-c", code) == "True"


def test_a_fit_needs_nowhere_to_write(tmp_path):
    # A file in each cache directory's place stops even root, whom permissions would not.
    package, blocked = tmp_path / "optmodels", tmp_path / "blocked"
    shutil.copytree(ROOT / "optmodels", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "compiled" / "__pycache__").touch()
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = """if True:
        import sys, optmodels as om
        fit = om.solve(om.Lasso([[1, 0], [0, 1]], [3, 1], lam=3))
        print(fit.certificate.ok, "numba" in sys.modules, om.__path__[0])
    """
    assert python("-c", code, cwd=tmp_path, env=os.environ | places) == f"True True {package}"


def test_editing_a_constant_renews_the_compiled_code(tmp_path):
    package = tmp_path / "optmodels"
    shutil.copytree(ROOT / "optmodels", package, ignore=shutil.ignore_patterns("__pycache__"))
    with (package / "arrays.py").open("a") as source:
        source.write("ROUNDING *= 2\n")
    code = "from optmodels.compiled.jit import _DIGEST; print(_DIGEST)"
    assert python("-c", code, cwd=tmp_path) != _DIGEST


@pytest.fixture
def ctrl_c():
    """Python's own handler, which a job in the background starts without."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def missing_ctrl_c(ctrl_c, monkeypatch):
    """A solver whose own handler gets one Ctrl-C after the last step, too late for the status."""
    library = ctypes.CDLL(import_module("osqp.ext_builtin").__file__)
    solve = SolvingChain.solve_via_data

    def late(*arguments):
        monkeypatch.setattr(SolvingChain, "solve_via_data", solve)
        raw = solve(*arguments)
        library.osqp_start_interrupt_listener()
        signal.raise_signal(signal.SIGINT)
        library.osqp_end_interrupt_listener()
        return raw

    monkeypatch.setattr(SolvingChain, "solve_via_data", late)
    return "osqp"


@posix
def test_ctrl_c_at_a_solvers_optimum_arrives_once(missing_ctrl_c):
    model = om.Lasso(*regression(), 10)
    with pytest.raises(KeyboardInterrupt):
        om.solve(model, missing_ctrl_c)
    assert om.solve(model, missing_ctrl_c).certificate.ok


@posix
def test_a_solver_in_another_thread_wakes_the_main_one(missing_ctrl_c):
    """Only a real signal, which ends a wait, can be held pending."""
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(om.Lasso, *regression(), 10).result()  # starts the thread unmasked
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        with pytest.raises(KeyboardInterrupt):
            try:
                error = pool.submit(om.solve, model, missing_ctrl_c).exception()
                pending = signal.sigpending()
            finally:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    assert isinstance(error, KeyboardInterrupt) and pending == {signal.SIGINT}


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="compiles nothing")
def test_ctrl_c_waits_for_a_compilation(ctrl_c, monkeypatch, tmp_path):
    def press():
        """Stands for any Python that runs while `double` is compiled."""

    @overload(press)
    def typed():
        signal.raise_signal(signal.SIGINT)
        return lambda: None

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    @jit
    def double(x):
        press()
        return 2 * x

    with pytest.raises(KeyboardInterrupt):
        double(1.0)
    assert len(double.signatures) == 1
    assert double(2.0) == 4.0
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.fixture(scope="module")
def outcomes():
    """What became of each scene of `tests.disturbed`, which all share one process.

    Python's own locks can break under a signal at the wrong instant, so it may die once.
    """
    try:
        output = python("-m", "tests.disturbed")
    except subprocess.CalledProcessError:
        output = python("-m", "tests.disturbed")
    return json.loads(output.splitlines()[-1])


@posix
@pytest.mark.parametrize("route", [*disturbed.ENDLESS, *disturbed.LONG])
def test_ctrl_c_ends_a_long_fit(outcomes, route):
    assert outcomes[route] == "interrupted"


@posix
def test_a_forked_child_fits_while_its_parent_does(outcomes):
    assert outcomes["fork"] == 0
