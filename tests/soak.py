"""Run the generator of awkward problems at length: python -m tests.soak --problems 20000.

Each seed is given to every model in turn. The exit status is 1 if there is a fault.
"""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter
from multiprocessing.connection import wait

from threadpoolctl import threadpool_limits

from tests.problems import MODELS
from tests.verdicts import FAULTS, SOUND, verdict


def _serve(pipe, work):
    with threadpool_limits(1):
        while True:
            pipe.send(work(*pipe.recv()))


class Worker:
    """A process that takes one task at a time; only killing it can stop compiled code."""

    def __init__(self, work):
        context = multiprocessing.get_context("spawn")
        self.pipe, far = context.Pipe()
        self.process = context.Process(target=_serve, args=(far, work), daemon=True)
        self.process.start()
        far.close()

    def stop(self):
        self.process.kill()
        self.process.join()
        self.pipe.close()


def run(tasks, jobs, limit, work=verdict):
    """Each task with its outcome, the details and the seconds it took, as they finish."""
    waiting, idle, busy = list(reversed(tasks)), [], {}
    while waiting or busy:
        while waiting and len(busy) < jobs:
            worker, task = idle.pop() if idle else Worker(work), waiting.pop()
            worker.pipe.send(task)
            busy[worker] = task, time.monotonic()
        ready = wait([worker.pipe for worker in busy], timeout=1)
        for worker, (task, start) in list(busy.items()):
            seconds = time.monotonic() - start
            if worker.pipe in ready:
                try:
                    outcome = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, ConnectionError):
                    worker.stop()
                    outcome = "raw exception", f"the process died ({worker.process.exitcode})"
            elif seconds > limit:
                worker.stop()
                outcome = "hang", f"no answer in {limit:g} s"
            else:
                continue
            del busy[worker]
            yield task, *outcome, seconds
    for worker in idle:
        worker.stop()


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--problems", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--limit", type=float, default=120, help="seconds for each problem")
    # Seeds take the kinds of data in turn, so this should share no factor with their number.
    parser.add_argument("--twin-every", type=int, default=9, help="seeds for each that gets a twin")
    options = parser.parse_args(arguments)

    tasks = []
    for i in range(options.problems):
        turn, which = divmod(i, len(options.models))
        seed = options.first + turn
        tasks.append((options.models[which], seed, seed % options.twin_every == 0))
    counts, times, start = Counter(), Counter(), time.monotonic()
    for task, outcome, details, seconds in run(tasks, options.jobs, options.limit):
        counts[outcome] += 1
        times[task[0]] += seconds
        if outcome in FAULTS:
            name, seed, twin = task
            print(f"{outcome}: om.solve(tests.problems.model({name!r}, {seed}))", end="")
            print(f"{', and its twin' * twin}\n    {details}", flush=True)
    twins = sum(twin for *_, twin in tasks)
    print(f"\n{len(tasks)} problems in {time.monotonic() - start:.0f} s, {twins} marked for a twin")
    print("Slowest: " + ", ".join(f"{name} {t:.0f} s" for name, t in times.most_common(4)))
    for outcome in SOUND + FAULTS:
        print(f"{outcome:>18} {counts[outcome]:6}")
    return int(any(counts[fault] for fault in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
