"""How much memory is available, and the refusal of a job that needs more."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from optmodels.errors import InputError

Verb = TypeVar("Verb", bound=Callable[..., Any])

# Bytes that are granted without asking the system, which takes half a millisecond.
ALWAYS = 2**26
# The share of the available memory that one store may take: other threads keep their own, and the
# solver needs the rest.
SHARE = 0.25
CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By a control group's controller: its limit's file, and its statistic of what cannot be reclaimed.
_CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def require_room(rows: int, columns: int, what: str, way_out: str, copies: float = 1) -> None:
    """Refuse a job before it allocates so many `copies` of a dense matrix that cannot fit."""
    if (size := 8 * copies * rows * columns) > ALWAYS and size > (room := available()):
        raise InputError(
            f"{what} would be {rows} × {columns} and need {size / 2**30:.3g} GiB, but only "
            f"{room / 2**30:.3g} GiB of memory is available. {way_out}"
        )


def allowance(size: int) -> int:
    """How many of so many bytes may go to something that only saves time."""
    return size if size <= SHARE * ALWAYS else min(size, int(SHARE * available()))


def affords(size: int) -> bool:
    """Whether all of them may."""
    return allowance(size) == size


def refusing(verb: Verb) -> Verb:
    """Under a cap, any allocation may be the one too many; that is the same refusal."""

    @wraps(verb)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        try:
            return verb(*arguments, **options)
        except MemoryError as error:
            raise InputError(
                f"The job does not fit in the memory available ({error}). Use fewer rows or "
                "columns, or give X as a memory map or a Dask array."
            ) from error

    return wrapper  # type: ignore[return-value]


def available() -> int:
    """Bytes that this process can still take: from the machine, and under any cap on Linux."""
    import psutil

    rooms = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for cap, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(cap)[0]) != psutil.RLIM_INFINITY:
                rooms.append(limit - taken)
        with suppress(OSError):
            rooms += _container_rooms()
    return max(min(rooms), 0)


def _container_rooms() -> Iterator[int]:
    """What each control group that holds this process has left, as Docker and Slurm set them."""
    for line in MEMBERSHIP.read_text().splitlines():
        _, controller, place = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        (limit, held), group = _CGROUP_FILES[controller], Path(place.lstrip("/"))
        for folder in (CGROUPS / controller / part for part in (group, *group.parents)):
            with suppress(OSError, ValueError, KeyError):  # not mounted here, or "max"
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(statistics[held])
