"""How a demo is declared and run.

A demo is a generator of `blocks`. Its name is the function's, its title is the docstring's first
line, and each parameter has a default and a `Slider`:

>>> from typing import Annotated
>>> from optmodels.demos.blocks import Numbers
>>> def square(side: Annotated[float, Slider("side", between(1, 3, 0.5))] = 2) -> Blocks:
...     '''The area of a square.'''
...     yield "A square of side $s$ has area $s^2$."
...     yield Numbers({"area": side**2})
>>> lesson = run(square, side=3)
>>> lesson.title, lesson.numbers
('The area of a square', {'area': 9})
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from optmodels.comparison import CrossCheck
from optmodels.demos.blocks import Block, Blocks, Numbers

Demo: TypeAlias = Callable[..., Blocks]
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Slider:
    """A plain-text label and every position, the default among them. Strings become buttons."""

    label: str
    values: Sequence[Any]


def between(low: float, high: float, step: float) -> list[float]:
    """Evenly spaced positions, both ends included.

    >>> between(0, 0.3, 0.1)
    [0.0, 0.1, 0.2, 0.3]
    """
    return np.arange(low, high + step / 2, step).round(10).tolist()


def decades(low: int, high: int) -> list[float]:
    """Positions from 10^low to 10^high, at 1 and 3 times each power of ten.

    >>> decades(-1, 1)
    [0.1, 0.3, 1.0, 3.0, 10.0]
    """
    return [float(f"{digit}e{power}") for power in range(low, high + 1) for digit in (1, 3)][:-1]


def title(demo: Demo) -> str:
    """The first line of the demo's docstring, without its full stop."""
    return (inspect.getdoc(demo) or demo.__name__).splitlines()[0].removesuffix(".")


def sliders(demo: Demo) -> dict[str, Slider]:
    """The slider of each parameter."""
    parameters = inspect.signature(demo, eval_str=True).parameters
    return {name: parameter.annotation.__metadata__[0] for name, parameter in parameters.items()}


def defaults(demo: Demo) -> dict[str, Any]:
    """The default of each parameter."""
    return {name: each.default for name, each in inspect.signature(demo).parameters.items()}


@dataclass(frozen=True)
class Lesson:
    """What one run of a demo yielded. `settings` has the value of each slider, by its label."""

    name: str
    title: str
    settings: dict[str, Any]
    blocks: list[Block]

    def of(self, kind: type[Kind]) -> list[Kind]:
        """The blocks of one type."""
        return [block for block in self.blocks if isinstance(block, kind)]

    @property
    def numbers(self) -> dict[str, Any]:
        """The values of all the `Numbers` blocks."""
        return {name: value for block in self.of(Numbers) for name, value in block.values.items()}

    @property
    def agree(self) -> bool:
        """Whether every cross-check agrees."""
        return all(report.agree for report in self.of(CrossCheck))


def run(demo: Demo, **values: Any) -> Lesson:
    """Run a demo at its defaults, or at other `values` of its parameters."""
    values = defaults(demo) | values
    settings = {slider.label: values[name] for name, slider in sliders(demo).items()}
    return Lesson(demo.__name__, title(demo), settings, list(demo(**values)))
