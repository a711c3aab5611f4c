"""The command line: list the demos, or run them and write the page."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from optmodels.demos import registry
from optmodels.demos.blocks import Formula, Numbers, Plot, number
from optmodels.demos.demo import Lesson, run, title
from optmodels.demos.page import page


def listing() -> str:
    """The name and title of each demo, by chapter."""
    lines, width = [], max(map(len, registry.DEMOS))
    for heading, demos in registry.CHAPTERS.items():
        lines += [heading, *(f"  {demo.__name__:{width}}  {title(demo)}" for demo in demos)]
    return "\n".join(lines)


def results(lesson: Lesson) -> Iterator[str]:
    """The lesson's numbers and tables, as plain text."""
    for block in lesson.blocks:
        if isinstance(block, Numbers):
            yield "\n".join(f"{name}: {value}" for name, value in block.rows())
        elif isinstance(block, pd.DataFrame):
            yield block.to_string(float_format=number, na_rep="-")
        elif not isinstance(block, str | Formula | Plot):
            yield str(block)


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """The options. A mistake in them ends the program before any demo runs."""
    parser = argparse.ArgumentParser(
        prog="python -m optmodels",
        description="Run the demos, print their results, and write them up as one HTML page.",
    )
    parser.add_argument("names", nargs="*", metavar="name", help="demos to run (default: all)")
    parser.add_argument("-l", "--list", action="store_true", help="list the demos and stop")
    parser.add_argument(
        "-o", "--output", type=Path, default="demos.html", help="the page (default: %(default)s)"
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in registry.DEMOS]:
        parser.error(f"no demo is called {', '.join(unknown)}. Choose from:\n{listing()}")
    if options.output.is_dir() or not options.output.parent.is_dir():
        parser.error(f"--output must be a file in a folder that exists, not {options.output}")
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. Returns 1 if a cross-check disagrees, and otherwise 0."""
    options = parse(arguments)
    if options.list or not options.names:
        print(listing(), flush=True)
    if options.list:
        return 0
    lessons = {}
    for name in dict.fromkeys(options.names or registry.DEMOS):
        print(f"\n== {name}: {title(registry.DEMOS[name])} ==\n", flush=True)
        lessons[name] = run(registry.DEMOS[name])
        print(*results(lessons[name]), sep="\n\n", flush=True)
    chapters = {
        heading: [lessons[demo.__name__] for demo in demos if demo.__name__ in lessons]
        for heading, demos in registry.CHAPTERS.items()
    }
    options.output.write_text(page(chapters), encoding="utf-8")
    failed = [name for name, lesson in lessons.items() if not lesson.agree]
    verdict = f"NO AGREEMENT in {', '.join(failed)}" if failed else "Every cross-check agrees"
    print(f"\n{verdict}. The page is {options.output.resolve().as_uri()}")
    return int(bool(failed))
