"""The errors that optmodels raises."""

from typing import Any


class OptModelsError(Exception):
    """Base class of every error below."""


class InputError(OptModelsError, ValueError):
    """An argument is invalid or ambiguous, or the job is past a size limit."""


class _Refuted(OptModelsError):
    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class InfeasibleError(_Refuted):
    """No point meets the constraints; `witness` holds the proof."""


class UnboundedError(_Refuted):
    """The objective has no finite minimiser; `witness` is a direction along which it falls."""


class ConvergenceError(OptModelsError):
    """No answer could be certified; `solution` is the best fit found, or None."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
