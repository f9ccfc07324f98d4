"""One set of rows as a reader hands it over: a training set, a test set or rows to label."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knnsweep.datasets.data import Data
from knnsweep.datasets.labels import (
    Labels,
    ReadLabels,
    as_groups,
    as_labels,
    check_label_shape,
    check_same_kind,
    gaps_in,
    to_numpy,
)
from knnsweep.datasets.rows import Rows, without_rows
from knnsweep.datasets.wording import counted
from knnsweep.errors import InputError


@dataclass
class Part:
    """`encoding` and `feature_names` are set for a training set only.

    Merged labels are harmless in a regression, so the objection waits in the encoding for a task.
    """

    rows: Rows
    labels: Labels | None = None
    groups: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    encoding: dict[str, Any] | None = None
    feature_names: tuple[str, ...] | None = None
    merged_labels: str = ""

    def attach(self, name: str, target: Any, groups: Any = None) -> None:
        """Give each row its target and group, and drop the rows that have no target."""
        if isinstance(target, ReadLabels):
            target, self.merged_labels = target.values, target.merged
        labels = to_numpy(target)
        check_label_shape(labels.shape, f"The target of {name}", len(self.rows))
        dropped = gaps_in(labels)
        if dropped.all():
            raise InputError(f"No row of {name} has a target. Check target=.")
        if dropped.any():
            self.notes.append(f"Dropped {counted(dropped.sum(), 'row')} of {name} with no target.")
        if groups is not None:
            groups = to_numpy(groups)
            check_label_shape(groups.shape, "groups", len(self.rows))
            self.groups = as_groups(groups[~dropped], int((~dropped).sum()))
        self.rows = without_rows(self.rows, dropped)
        self.labels = as_labels(labels[~dropped], f"The target of {name}", len(self.rows))

    def as_data(self, *, from_table: bool) -> Data:
        return Data(
            self.rows,
            self.labels,
            group_labels=self.groups,
            feature_names=self.feature_names,
            from_table=from_table,
            encoding=self._with_merged_labels(self.encoding),
            notes=tuple(self.notes),
        )

    def as_test_of(self, data: Data) -> Data:
        data = data.with_changes(
            test=self.rows,
            test_labels=self.labels,
            encoding=self._with_merged_labels(data.encoding),
            notes=(*data.notes, *self.notes),
        )
        if not callable(self.labels):
            check_same_kind(data.labels, data.test_labels)
        return data

    def _with_merged_labels(self, encoding: dict[str, Any] | None) -> dict[str, Any] | None:
        if not self.merged_labels:
            return encoding
        return (encoding or arrays_encoding(None, None)) | {"merged_labels": self.merged_labels}


def arrays_encoding(features: str | None, target: str | None) -> dict[str, Any]:
    """For training rows that were no table: the names of their arrays, if they had any."""
    return {"kind": "arrays", "features": features, "target": target}
