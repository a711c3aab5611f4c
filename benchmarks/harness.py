"""Time contenders side by side, and score all their answers by one independent measure."""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

from optmodels.tables import Table, cell

# Idle BLAS and OpenMP workers spin for up to 0.1 s, which would slow whoever runs next.
REST = 0.12
# Each contender is repeated within a turn for at least this long, and gets no more turns after
# it has used the second figure.
SHORTEST_TURN, ENOUGH = 0.05, 3.0


@dataclass
class Timed:
    """An answer from another process, which kept its own time."""

    seconds: float
    answer: Any


@dataclass
class Workload:
    """`ours` and each of `peers` are whole public calls; a peer of None is missing.

    `score` maps any of their answers to an objective, where lower is better.
    """

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any] | None]
    score: Callable[[Any], float]
    nbytes: int = 0


@dataclass
class Result:
    name: str
    seconds: dict[str, float] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    memory: float | None = None

    def ratio(self, peer: str) -> float | None:
        return self.seconds[peer] / self.seconds[OURS] if peer in self.seconds else None

    @property
    def fastest_peer(self) -> str | None:
        return min(self.seconds.keys() - {OURS}, key=self.seconds.__getitem__, default=None)


OURS = "optmodels"
Job = Callable[[int], Iterator[Workload]]


def _turn(call: Callable[[], Any]) -> Timed:
    time.sleep(REST)
    times: list[float] = []
    while sum(times) < SHORTEST_TURN and len(times) < 200:
        start = time.perf_counter()
        answer = call()
        if isinstance(answer, Timed):
            return answer
        times.append(time.perf_counter() - start)
    return Timed(median(times), answer)


def measure(workload: Workload, turns: int) -> Result:
    result = Result(workload.name)
    calls = {OURS: workload.ours}
    for name, call in workload.peers.items():
        if call is None:
            result.failures[name] = "missing"
        else:
            calls[name] = call
    workload.ours()  # compiles, which is reported apart
    if workload.nbytes:
        tracemalloc.start()
        workload.ours()
        result.memory = tracemalloc.get_traced_memory()[1] / workload.nbytes
        tracemalloc.stop()
    times: dict[str, list[float]] = {name: [] for name in calls}
    used = dict.fromkeys(calls, 0.0)
    for _ in range(turns):
        for name, call in calls.items():
            if used[name] < ENOUGH:
                start, timed = time.perf_counter(), _turn(call)
                used[name] += time.perf_counter() - start
                times[name].append(timed.seconds)
                if name not in result.scores:
                    result.scores[name] = workload.score(timed.answer)
    result.seconds = {name: median(values) for name, values in times.items()}
    return result


def text(header: list[str], rows: list[list[str]]) -> str:
    return Table(
        dict(zip(header, zip(*rows, strict=True), strict=True)), most_rows=len(rows)
    ).text()


def report(results: list[Result]) -> str:
    rows = []
    for result in results:
        best = min(score for score in result.scores.values() if score == score)
        for name, seconds in result.seconds.items():
            above = (result.scores[name] - best) / (abs(best) or 1.0)
            ours = name == OURS
            ratio, memory = (None, result.memory) if ours else (result.ratio(name), None)
            numbers = map(cell, (seconds, ratio, above, memory), (".3g", ".2f", ".0e", ".2f"))
            rows.append([result.name * ours, name, *numbers])
        rows += [["", name, why, "", "", ""] for name, why in result.failures.items()]
    header = ["workload", "library", "seconds", "ratio", "excess objective", "memory / X"]
    lines = [text(header, rows)]
    peers = dict.fromkeys(name for result in results for name in result.seconds if name != OURS)
    ratios = {peer: [r for result in results if (r := result.ratio(peer))] for peer in peers}
    if len(peers) > 1:
        ratios["the fastest peer"] = [
            min(filter(None, map(result.ratio, peers)))
            for result in results
            if len(result.seconds) > 1
        ]
    for peer, values in ratios.items():
        lines.append(
            f"Against {peer}: mean {geometric_mean(values):.2f}×, least {min(values):.2f}×"
        )
    return "\n".join(lines)


def ranking(jobs: dict[str, list[Result]]) -> str:
    """Every workload against its fastest peer, the worst first."""
    rows = sorted(
        (result.ratio(peer), result.seconds[OURS], job, result.name, peer, result.memory)
        for job, results in jobs.items()
        for result in results
        if (peer := result.fastest_peer)
    )
    cells = [
        [job, name, peer, cell(seconds, ".2g"), cell(ratio, ".2f"), cell(memory, ".2f")]
        for ratio, seconds, job, name, peer, memory in rows
    ]
    return text(["job", "workload", "fastest peer", "seconds", "ratio", "memory / X"], cells)


def plot(jobs: dict[str, list[Result]], path: str) -> None:
    from matplotlib.figure import Figure

    heights = [len(results) + 1 for results in jobs.values()]
    figure = Figure(figsize=(9, 0.4 * sum(heights) + len(jobs)), layout="constrained")
    grid = figure.subplots(len(jobs), squeeze=False, height_ratios=heights)
    for axes, (job, results) in zip(grid[:, 0], jobs.items(), strict=True):
        for name in dict.fromkeys(name for result in results for name in result.seconds):
            timed = [(r.seconds[name], r.name) for r in results if name in r.seconds]
            axes.plot(*zip(*timed, strict=True), "*" if name == OURS else "o", label=name)
        axes.set(xscale="log", xlabel="seconds", title=job)
        axes.invert_yaxis()
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(path)


def main(jobs: dict[str, Job], description: str | None) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; all by default")
    parser.add_argument(
        "--seed", type=int, default=0, help="any other than 0 also varies the shapes"
    )
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", default="", help="workloads whose name contains this")
    parser.add_argument("--plot", metavar="FILE", help="save a plot of the times")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"unknown job {min(unknown)}")
    warnings.simplefilter("ignore")
    results = {}
    for job in options.jobs or jobs:
        chosen = (w for w in jobs[job](options.seed) if options.only in w.name)
        results[job] = [measure(workload, options.turns) for workload in chosen]
        if results[job]:
            print(f"\n{job}\n{report(results[job])}", flush=True)
    if any(result.fastest_peer for job in results.values() for result in job):
        print(f"\n{ranking(results)}")
    if options.plot:
        plot(results, options.plot)
