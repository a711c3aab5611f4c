"""Python threads over GIL-free work, with BLAS held to one thread meanwhile.

NumPy and SciPy each bring a BLAS whose idle workers spin, so two pools taking turns fight for the
cores. A fit therefore holds both to one thread and splits its own work, using as many threads as
BLAS was allowed: limits set through threadpoolctl, joblib or the environment are respected.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache, wraps
from itertools import repeat
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Verb = TypeVar("Verb", bound=Callable[..., Any])

# Floating-point operations that repay waking a thread (about 0.1 ms of work) ...
WORTH_A_THREAD = 4e6
# ... and waking BLAS's own pool, whose workers go on spinning for some 20 ms afterwards.
WORTH_BLAS_THREADS = 2e9
_CORES = os.cpu_count() or 1


@cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it is found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _limit(counts: Iterable[int]) -> None:
    """threadpoolctl 3.8 heeds only the thread that first limited OpenBLAS, until cleared."""
    clear = _clearer()
    clear(force=True)
    for library, count in zip(_libraries(), counts, strict=False):
        library.set_num_threads(count)
    clear(force=True)


@cache
def _clearer() -> Callable[..., None]:
    import threadpoolctl

    kind = threadpoolctl.OpenBLASController
    return getattr(kind, "clear_controlling_thread", lambda force: None)


class _SerialBlas:
    """A re-entrant, thread-safe hold on BLAS; the last holder restores the limits it found."""

    def __init__(self) -> None:
        self.depths: dict[int, int] = {}
        self.held = False
        self.limits: list[int] = []
        self.renew()

    @property
    def holders(self) -> int:
        return sum(self.depths.copy().values())

    def renew(self) -> None:
        """Start afresh: a forked child inherits neither threads nor their holds."""
        self.depths.clear()
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(thread_name_prefix="optmodels")
        self.go_to(0)

    def hold(self) -> None:
        _limit(repeat(1))

    def release(self) -> None:
        _limit(self.limits)

    def depth(self) -> int:
        """How many holds this thread has."""
        return self.depths.get(threading.get_ident(), 0)

    def go_to(self, depth: int) -> None:
        """Leave this thread with so many holds. If Ctrl-C cuts that short, it can be done again."""
        with self.lock:
            if depth:
                self.depths[threading.get_ident()] = depth
            else:
                self.depths.pop(threading.get_ident(), None)
            if self.depths and not self.held:
                self.limits = [library.get_num_threads() for library in _libraries()]
                self.held = True
                self.hold()
            elif self.held and not self.depths:
                self.release()
                self.held = False

    def __enter__(self) -> None:
        depth = self.depth()
        try:
            self.go_to(depth + 1)
        except KeyboardInterrupt:
            self.go_to(depth)
            raise

    def __exit__(self, *error: object) -> None:
        depth = self.depth() - 1
        try:
            self.go_to(depth)
        except KeyboardInterrupt:
            self.go_to(depth)
            raise


serial_blas = _SerialBlas()
_local = threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.renew)


def restoring(verb: Verb) -> Verb:
    """Ctrl-C can come just before a `with` block's exit, and so skip it."""

    @wraps(verb)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        depth = serial_blas.depth()
        try:
            return verb(*arguments, **options)
        except KeyboardInterrupt:
            serial_blas.go_to(depth)
            raise

    return wrapper  # type: ignore[return-value]


@contextmanager
def threaded_blas(flops: float) -> Iterator[None]:
    """Give BLAS its threads back for one large factorisation."""
    lend = flops > WORTH_BLAS_THREADS and serial_blas.holders == 1 and not _in_worker()
    if lend:
        serial_blas.release()
    try:
        yield
    finally:
        if lend:
            serial_blas.hold()


@contextmanager
def alone() -> Iterator[None]:
    """Keep to this thread, as a task should whose scheduler has other uses for the cores."""
    before = getattr(_local, "stop", None)
    _local.stop = before or threading.Event()
    try:
        with serial_blas:
            yield
    finally:
        _local.stop = before


def _in_worker() -> bool:
    return getattr(_local, "stop", None) is not None


def share(
    work: Callable[[Iterator[Item]], Result], items: Sequence[Item], flops: float
) -> list[Result]:
    """Deal `items` out to threads, and return what `work` makes of each thread's hand.

    The deal is fixed, so sums come out the same on every run. An error or Ctrl-C in one thread
    ends the others' hands early. Nested calls and small jobs stay on the calling thread.
    """
    if _in_worker():
        return [work(_until(_local.stop, items))]
    if len(items) < 2 or flops < WORTH_A_THREAD:
        return [work(iter(items))]
    with serial_blas:
        count = min(len(items), *serial_blas.limits, _CORES)
        stop, cpus = threading.Event(), _cpus()

        def play(first: int) -> Any:
            _local.stop = stop
            try:
                _keep_to(cpus[first::count])
                return work(_until(stop, items[first::count]))
            except _Stopped:
                return None
            except BaseException:
                stop.set()
                raise
            finally:
                _local.stop = None

        others: dict[int, Future[Any]] = {}
        try:
            others.update((first, _offer(play, first)) for first in range(1, count))
            # A hand that no worker has begun is taken back: all may be waiting for this thread.
            rest = (play(k) if it.cancel() else it.result() for k, it in others.items())
            results = [play(0), *rest]
            _keep_to(cpus)  # in a `finally`, Ctrl-C could cut this short
            return results
        except BaseException:
            stop.set()
            _keep_to(cpus)
            wait([other for other in others.values() if not other.cancel()])
            raise


def _offer(play: Callable[[int], Any], first: int) -> Future[Any]:
    """Offer a hand to the pool, to be played under this thread's NumPy error state."""
    try:
        return serial_blas.pool.submit(copy_context().run, play, first)
    except RuntimeError:  # Python closes every pool when the main thread ends, though others go on
        return Future()


def spare() -> bool:
    """Whether work that is shared from here, under the hold on BLAS, would get a second thread."""
    return not _in_worker() and min(*serial_blas.limits, _CORES, 2) > 1


def each(work: Callable[[Item], object], items: Sequence[Item], flops: float) -> None:
    """Call `work` on every item, across threads."""
    share(lambda hand: [work(item) for item in hand], items, flops)


def mapped(work: Callable[[Item], Result], items: Sequence[Item], flops: float) -> list[Result]:
    """What `work` returns for each item, in order."""
    if len(items) == 1 and not _in_worker():
        return [work(items[0])]
    results: dict[int, Result] = {}
    each(lambda i: results.__setitem__(i, work(items[i])), range(len(items)), flops)
    return [results[i] for i in range(len(items))]


def _cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def _keep_to(cpus: list[int]) -> None:
    """Confine this thread. Linux puts threads that wake each other, as the GIL makes them, on one
    core, where they stay for longer than a fit takes."""
    if cpus:
        with suppress(OSError):
            os.sched_setaffinity(0, cpus)


class _Stopped(BaseException):
    """Unwinds a thread whose sibling has failed."""


def _until(stop: threading.Event, items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        if stop.is_set():
            raise _Stopped
        yield item


def slices(length: int, most: int) -> list[slice]:
    """Cut range(length) into near-equal slices of at most `most`: one, or an even number."""
    if length <= most:
        return [slice(0, length)]
    count = min(2 * -(-length // (2 * most)), length)
    return [slice(i * length // count, (i + 1) * length // count) for i in range(count)]
