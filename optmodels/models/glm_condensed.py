"""What stands in for a `GLMNet`'s rows when they stay on Dask."""

from functools import partial
from typing import Any

import numpy as np

from optmodels import validation
from optmodels.arrays import Array
from optmodels.design.condensed import Condensed, CondensedDesign
from optmodels.errors import InputError
from optmodels.families import FAMILIES, Family, Gaussian
from optmodels.models.rows import ON_DASK


def condense(
    X: Any, y: Any, family: str, centred: bool, sample_weight: Any, offset: Any
) -> Condensed:
    """One pass over the blocks of a lazy X, which also checks y."""
    from optmodels.blocks.cluster import Cluster, distinct

    if family not in ("gaussian", "binomial", "poisson"):
        validation.require_in_memory(
            "X", X, f"The {family} family does not split by rows. {ON_DASK} "
        )
    kind, classes = FAMILIES[family], None
    if family == "binomial":
        y = y if hasattr(y, "shape") else validation.as_array("y", y)
        if y.shape[1:] == (2,):
            classes = np.array(list(getattr(y, "columns", range(2))))
        else:  # the family judges the labels from a few of them
            labels = distinct("y", y, 16)
            classes = kind(labels, np.ones(len(labels))).classes
    read = partial(kind.read_block, classes)
    blocks = Cluster.of(X, centred, read, y=y, sample_weight=sample_weight, offset=offset)
    return Condensed.of(blocks, has_offset=offset is not None, classes=classes)


def stand_ins(
    kind: type[Family], source: Condensed, design: CondensedDesign
) -> tuple[Family, Array | None]:
    """The family and offsets. A binomial or Poisson one has a row or two with the totals."""
    if issubclass(kind, Gaussian):
        return kind(design.responses[:, : -1 if source.has_offset else None], design.weights), None
    mean, *others = source.scatter.means[source.p :]
    if source.classes is None:
        family = kind([mean], np.array([design.total]))
    else:
        if not 0 < mean < 1:
            absent = source.classes[int(mean <= 0)]
            raise InputError(f"y has no row with positive weight in class {absent}.")
        family = kind([0, 1], design.total * np.array([1 - mean, mean]))
        family.classes = source.classes
    return family, np.full(family.y.shape, others[0]) if source.has_offset else None
