"""The dual problem that the SVM solvers share."""

from dataclasses import dataclass

import numpy as np

from optmodels.arrays import Array


@dataclass(frozen=True)
class BoxQP:
    """Maximise target·a − ½aᵀKa subject to lower ≤ a ≤ upper and Σa = 0.

    With e = target − Ka, the optimum has a level b₀ such that e ≥ b₀ where a is at its upper
    bound, e ≤ b₀ at its lower bound, and e = b₀ in between.
    """

    target: Array
    lower: Array
    upper: Array

    @classmethod
    def classifier(cls, signs: Array, caps: Array) -> "BoxQP":
        return cls(signs, np.where(signs > 0, 0.0, -caps), np.where(signs > 0, caps, 0.0))

    def take(self, rows: Array) -> "BoxQP":
        return BoxQP(self.target[rows], self.lower[rows], self.upper[rows])

    def free(self, a: Array) -> Array:
        return (self.lower < a) & (a < self.upper)
