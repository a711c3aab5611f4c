"""Solve a twin with a generic solver, trusting no status."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from optmodels.backends import clarabel, ecos, highs, installed, osqp, run
from optmodels.builders.twin import Attempt, Twin
from optmodels.errors import ConvergenceError, InputError
from optmodels.solution import Solution

# Each solver's attempts, in order: its settings, and the zoom of the twin (see `Attempt`).
ATTEMPTS = {
    "osqp": [(osqp(1e-6, 10000), 1.0), (osqp(1e-10, 50000), 1.0), (osqp(1e-8, 20000), 1e-3)],
    "ecos": [(ecos(1e-12), zoom) for zoom in (1.0, 1e-2, 1e-3, 1e-5)],
    "clarabel": [
        (clarabel(1e-11), 1.0),
        *((clarabel(1e-13), zoom) for zoom in (1e-2, 1e-3, 1e-5)),
    ],
    "highs": [(highs(1e-9), zoom) for zoom in (1.0, 1e-3)],
}


def generic(solver: str, build: Callable[..., Twin], name: str) -> Iterator[Solution]:
    """Answers to the twin that `build` makes, under ever tighter settings."""
    if not installed(solver):
        raise InputError(f"solver={solver!r} is not installed: pip install {solver}.")
    earlier = None
    for settings, zoom in ATTEMPTS[solver]:
        twin = build(Attempt(solver, earlier if zoom < 1 else None, zoom))
        if run(twin.problem, solver, settings):
            earlier = replace(twin.recover(twin), solver=name)
            yield earlier
    if earlier is None:
        raise ConvergenceError(
            f"{name} found no answer (status: {twin.problem.status or 'error'})."
        )
