"""Spread independent fits over joblib's workers, which may be a Dask cluster's."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from optmodels import validation
from optmodels.errors import InputError


def workers(n_jobs: Any) -> int | None:
    """What to tell joblib, or None to stay in this process, as by default outside any
    `joblib.parallel_config` that asks for more."""
    if n_jobs is None:
        joblib = sys.modules.get("joblib")
        count = 1 if joblib is None else joblib.effective_n_jobs(None)
        return count if count > 1 else None
    if not validation.integer("n_jobs", n_jobs, least=-(2**16)):
        raise InputError("n_jobs must not be zero; -1 uses every worker.")
    return None if n_jobs == 1 else int(n_jobs)


def spread(
    work: Callable[..., Any], arguments: Sequence[Sequence[Any]], n_jobs: int
) -> Iterator[Any]:
    """work(*each), in order. joblib sends a large argument, such as a model, to Dask only once."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    form = "generator" if get_active_backend()[0].supports_return_generator else "list"
    return iter(Parallel(n_jobs, return_as=form)(delayed(work)(*each) for each in arguments))
