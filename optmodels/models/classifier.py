"""What the classifying SVMs share: labels, class weights, and one pair of classes at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from optmodels import measures, validation
from optmodels.arrays import Array, Index, is_mapped, or_one
from optmodels.errors import InputError
from optmodels.fits.base import FeatureExpansion
from optmodels.fits.svm import ClassifierFit, OneAgainstOneFit, one_against_one, winners
from optmodels.models.base import Model
from optmodels.models.machine import Machine, hinge_fields
from optmodels.models.machine_certificate import Primal


@dataclass(frozen=True)
class _Restrictions(Sequence[Model]):
    """A model on each of some sets of rows, made on demand: its features last only while in use."""

    source: Model
    members: list[Array]
    whole: Model

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, i: Any) -> Any:
        if isinstance(i, slice):
            return replace(self, members=self.members[i])
        return self.source.restrict(self.members[i])._with(whole=self.whole)


class Classifier(Machine):
    """A machine whose y holds labels. More than two classes are fitted one against one."""

    fit_type = ClassifierFit
    by_pairs = True

    def _take_labels(
        self,
        X: Any,
        y: Any,
        kernel: Any,
        sample_weight: Any,
        class_weight: Any,
        centred: bool = True,
    ) -> None:
        self._take_machine(kernel, X, y, sample_weight, centred=centred)
        classes, codes = validation.labels(y, self.n)
        self.y = classes[codes]
        totals = np.bincount(codes, self.weights)
        factors = _class_factors(class_weight, classes, totals)
        self.costs = self.weights * factors[codes]
        if (present := totals * factors > 0).sum() < 2:
            weighted = " with positive sample_weight" * (len(classes) > 1)
            raise InputError(f"y has only one class{weighted}; {type(self).__name__} needs two.")
        self.classes, self.codes = (
            classes[present],
            np.where(present, present.cumsum() - 1, -1)[codes],
        )
        self.signs = np.where(self.codes == 1, 1.0, -1.0)

    def _rebuilt(self, rows: Index, changes: dict[str, Any]) -> Self:
        """Class weights may name classes that these rows lack."""
        if isinstance(given := self._options.get("class_weight"), dict):
            labels = set(self.y[rows].tolist())
            changes = {"class_weight": {k: v for k, v in given.items() if k in labels}} | changes
        return super()._rebuilt(rows, changes)

    def _pair_rows(self) -> list[Array]:
        members = [
            np.flatnonzero((self.codes == k) & (self.costs > 0)) for k in range(len(self.classes))
        ]
        return [np.union1d(*pair) for pair in combinations(members, 2)]

    @property
    def parts(self) -> Any:
        """The two-class model of each pair of classes, if there are more than two."""
        if len(self.classes) == 2 or not self.by_pairs:
            return []
        changes: dict[str, Any] = {"kernel": self.kernel}
        if "class_weight" in self._options:
            changes["class_weight"] = None
        source = self.for_subsets()._with(
            sample_weight=self.costs, _options=self._options | changes, learns_from_rows=False
        )
        pairs = _Restrictions(source, self._pair_rows(), self)
        return pairs if self.low_rank or is_mapped(self.X) else list(pairs)

    def assemble(self, fits: list[Any]) -> OneAgainstOneFit:
        members, own = self._pair_rows(), [fit.expansion for fit in fits]
        expansion: Any = None
        if self.low_rank:  # the pairs share their landmarks
            expansion = replace(own[0], weights=np.transpose([each.weights for each in own]))
        elif any(isinstance(each, FeatureExpansion) for each in own):
            fits = [self._over_features(fit) for fit in fits]
            weights = np.transpose([fit.expansion.weights for fit in fits])
            expansion = self.feature_expansion(weights)
        elif not self.linear:
            V = np.zeros((self.n, len(fits)))
            for k, (fit, rows) in enumerate(zip(fits, members, strict=True)):
                V[rows[fit.support], k] = fit.expansion.weights
            expansion = self.expansion(V)
        return one_against_one(self.classes, fits, members, self.n, expansion)

    def _over_features(self, fit: Any) -> Any:
        """A pair's fit with its β written down. The features may leave out a constant."""
        if isinstance(old := fit.expansion, FeatureExpansion):
            return fit
        new = self.feature_expansion(old.weights @ self.feature_map.features(old.points))
        constant = float((old(old.points[:1]) - new(old.points[:1]))[0])
        return replace(fit, expansion=new, intercept=fit.intercept + constant)

    def _describe(self, at: Primal, caps: Array) -> dict[str, Any]:
        margins = self.signs * (at.f + at.levels.mean())
        return hinge_fields(margins - 1, at.noise, at.weights, caps) | {"classes": self.classes}

    @property
    def strata(self) -> Array:
        return self.codes

    @property
    def measures(self) -> dict[str, Any]:
        count, by_pairs = len(self.classes), self.by_pairs
        found: dict[str, Any] = {
            "class": measures.RowWise(lambda y, f: 1.0 * (winners(f, count, by_pairs) != y))
        }
        return found | ({"auc": measures.auc} if count == 2 and by_pairs else {})

    @property
    def targets(self) -> Array:
        return self.codes

    def for_training(self, rows: Array) -> Self:
        if len((part := self.restrict(rows)).classes) < len(self.classes):
            raise InputError("A class of y has no rows to train on; use fewer folds, or merge it.")
        return part


def _class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    if class_weight is None:
        return np.ones(len(classes))
    if not isinstance(class_weight, dict):
        validation.choice("class_weight, if it is no dict,", class_weight, ["balanced"])
        return totals.sum() / np.count_nonzero(totals) / or_one(totals)
    if unknown := class_weight.keys() - set(classes.tolist()):
        raise InputError(f"class_weight has the label {unknown.pop()!r}, which is not in y.")
    return np.array(
        [validation.scalar("class_weight", class_weight.get(c, 1)) for c in classes.tolist()]
    )
