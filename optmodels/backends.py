"""Run OSQP, ECOS, Clarabel or HiGHS on a CVXPY problem: quietly, and open to Ctrl-C."""

import _thread
import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, ClassVar

import cvxpy as cp
import numpy as np

from optmodels.errors import InputError

# No scaled variable is this large at an optimum.
DIVERGED = 1e30
# Seconds between looks for Ctrl-C, which on Windows does not end a wait.
GLANCE = 0.1
# The exit flags of ECOS; those from ECOS_INACCURATE up are for answers that meet looser tolerances.
ECOS_STALLED, ECOS_OUTSIDE, ECOS_INTERRUPTED, ECOS_INACCURATE = (-1, -2), -3, -4, 10

Call = Callable[[dict[str, Any]], Any]
"""Runs a solver on compiled data, under the given settings."""
# CVXPY compiles under global flags, and OSQP and ECOS each keep the process's handler for Ctrl-C in
# one global variable while they run. Two at once would put back the wrong state.
_turn = threading.Lock()


@cache
def installed(solver: str) -> bool:
    return solver.upper() in cp.installed_solvers()


def osqp(eps: float, iterations: int) -> dict[str, Any]:
    return {"eps_abs": eps, "eps_rel": eps, "max_iter": iterations, "polishing": True}


def ecos(eps: float) -> dict[str, Any]:
    """With no looser tolerances to fall back on, ECOS cannot report Ctrl-C as a near success."""
    names = (name + tail for name in ("abstol", "reltol", "feastol") for tail in ("", "_inacc"))
    return dict.fromkeys(names, eps) | {"max_iters": 200}


def clarabel(eps: float) -> dict[str, Any]:
    return {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps}


def highs(eps: float) -> dict[str, Any]:
    return {
        "primal_feasibility_tolerance": eps,
        "dual_feasibility_tolerance": eps,
        "qp_iteration_limit": 10**5,
        "qp_regularization_value": 1e-12,
        "threads": 1,
    }


def run(problem: cp.Problem, solver: str, settings: dict[str, Any]) -> bool:
    """Whether the solver left a point in the problem's variables."""
    with np.errstate(all="ignore"):
        try:
            with _turn:
                data, chain, inverse = problem.get_problem_data(
                    solver.upper(), solver_opts=settings
                )
        except cp.SolverError as error:
            raise InputError(
                f"solver={solver!r} cannot take this model, which needs cones that it lacks. "
                'Use "clarabel".'
            ) from error
        call = partial(chain.solve_via_data, problem, data, False, False)
        try:
            runner: Any = _RUNNERS.get(solver, _aside)
            raw = runner(call, dict(settings))
            # unpack_results would warn of inaccuracy, which is for the certificate to judge.
            problem.unpack(chain.invert(raw, inverse))
        except (cp.SolverError, ValueError):  # the latter for a failure, or ECOS's empty matrix
            return False
    values = [variable.value for variable in problem.variables()]
    return all(value is not None and np.abs(value).max() < DIVERGED for value in values)


def _by_ecos(call: Call, settings: dict[str, Any]) -> Any:
    """A stalled run's best point goes to the certificate. One that has left the cone does not undo
    its scaling, so it is repeated up to the step before."""
    raw = _listening(_ecos_interrupted, call, settings)
    if raw["info"]["exitFlag"] == ECOS_OUTSIDE and (steps := raw["info"]["iter"]):
        raw = _listening(_ecos_interrupted, call, settings | {"max_iters": steps})
    if raw["info"]["exitFlag"] in ECOS_STALLED:
        raw["info"]["exitFlag"] = ECOS_INACCURATE
    return raw


def _listening(interrupted: Callable[[Any], bool], call: Call, settings: dict[str, Any]) -> Any:
    """Run a solver that takes Ctrl-C from the whole process, and hand the signal back."""
    with _turn, _muted.here():
        raw = call(settings)
        if interrupted(raw):  # still in turn, as the next solver would clear the flag
            _interrupt_main()
            raise KeyboardInterrupt
    return raw


def _osqp_interrupted(raw: Any) -> bool:
    flag = _osqp_flag()
    return bool(flag()) if flag else raw.info.status == "interrupted"


@cache
def _osqp_flag() -> Callable[[], int] | None:
    """The C function that says whether Ctrl-C came during the last solve, even one that went on to
    its optimum. Builds for Windows do not export it."""
    library = ctypes.CDLL(sys.modules["osqp"].OSQP().ext.__file__)
    return getattr(library, "osqp_is_interrupted", None)


def _ecos_interrupted(raw: Any) -> bool:
    """Stopped before its first step, ECOS judges memory that it has not written."""
    status = raw["info"]["exitFlag"]
    return status == ECOS_INTERRUPTED or (status >= ECOS_INACCURATE and raw["info"]["iter"] == 0)


def _interrupt_main() -> None:
    """Pass Ctrl-C on from any other thread. Only a real signal ends a wait."""
    main: Any = threading.main_thread()
    if threading.current_thread() is main:
        return
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(main.ident, signal.SIGINT)
    else:
        _thread.interrupt_main()


def _aside(call: Call, settings: dict[str, Any]) -> Any:
    """Wait for a solver that is deaf to Ctrl-C, which then leaves it to end in its own thread."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(call(settings))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="optmodels solver", daemon=True).start()
    while not outcome.done():
        wait([outcome], GLANCE)
    return outcome.result()


_RUNNERS = {"osqp": partial(_listening, _osqp_interrupted), "ecos": _by_ecos}


class _Muted(threading.local):
    """Stands in for sys.stdout, where OSQP prints unasked, and drops only one thread's text."""

    stream: ClassVar[Any] = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    @contextmanager
    def here(self) -> Iterator[None]:
        try:
            # No Python function: a solver's printing would swallow a Ctrl-C that came due in it.
            self.write = len
            if sys.stdout not in (self, None):
                _Muted.stream, sys.stdout = sys.stdout, self
            yield
        finally:
            vars(self).clear()
            if sys.stdout is self:
                sys.stdout = self.stream


_muted = _Muted()


def _renew() -> None:
    """A forked child lacks the thread whose turn it was."""
    global _turn
    _turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew)
