"""Solve a twin with OSQP, ECOS, Clarabel or HiGHS, quietly, and trust no status."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import cvxpy as cp

from optmodels.builders.twin import Twin
from optmodels.errors import ConvergenceError, InputError
from optmodels.solution import Solution


def _osqp(eps: float, iterations: int) -> dict[str, Any]:
    return {"eps_abs": eps, "eps_rel": eps, "max_iter": iterations, "polishing": True}


def _ecos(eps: float) -> dict[str, Any]:
    return {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200}


def _clarabel(eps: float) -> dict[str, Any]:
    return {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps}


# Each solver's settings, in the order in which they are tried.
SETTINGS = {
    "osqp": [_osqp(1e-6, 10000), _osqp(1e-10, 100000)],
    "ecos": [_ecos(1e-12)],
    "clarabel": [_clarabel(1e-11), _clarabel(1e-14)],
    "highs": [{"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}],
}
# Standard output and the warning filters belong to the whole process.
_QUIET = threading.Lock()


def installed(solver: str) -> bool:
    return solver.upper() in cp.installed_solvers()


def generic(solver: str, build: Callable[..., Twin], name: str) -> Iterator[Solution]:
    """Answers to the twin that `build` makes, under ever tighter settings."""
    if not installed(solver):
        raise InputError(f"solver={solver!r} is not installed: pip install {solver}.")
    twin, answered = build(conic=solver == "ecos"), False
    for settings in SETTINGS[solver]:
        solve = partial(run, solver=solver, settings=settings)
        if solve(twin.problem):
            answered = True
            solution = twin.recover(twin)
            solution.solver = name
            yield solution
        if twin.on_failure is not None:
            twin.on_failure(solve)
    if not answered:
        raise ConvergenceError(f"{name} found no answer (status: {twin.problem.status or 'error'}).")


def run(problem: cp.Problem, solver: str, settings: dict[str, Any]) -> bool:
    """Whether the solver left a point in the problem's variables."""
    with _QUIET, redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            data, chain, inverse = problem.get_problem_data(solver.upper(), solver_opts=settings)
        except cp.SolverError as error:
            raise InputError(
                f"solver={solver!r} cannot take this model, which needs cones that it lacks. "
                'Use "clarabel".'
            ) from error
        try:
            raw = chain.solve_via_data(problem, data, False, False, dict(settings))
            if _interrupted(solver, raw):
                raise KeyboardInterrupt
            problem.unpack_results(raw, chain, inverse)
        except cp.SolverError:
            return False
    return problem.status in cp.settings.SOLUTION_PRESENT


def _interrupted(solver: str, raw: Any) -> bool:
    """OSQP and ECOS catch Ctrl-C themselves, and CVXPY would report it as their failure."""
    if solver == "osqp":
        return raw.info.status == "interrupted"
    return solver == "ecos" and raw["info"]["exitFlag"] == -4
