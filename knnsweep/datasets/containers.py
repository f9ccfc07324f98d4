"""Which arrays of a file are the features, the targets and the test set."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from knnsweep.datasets.array_files import Arrays, OnDisk
from knnsweep.datasets.labels import ReadLabels, as_labels
from knnsweep.datasets.limits import check_dense_size
from knnsweep.datasets.options import Choice, Columns, listed
from knnsweep.datasets.parts import Part, arrays_encoding
from knnsweep.datasets.rows import Rows, StreamedRows, as_rows, is_instance, is_sparse
from knnsweep.datasets.wording import counted, quoted, some
from knnsweep.datasets.zarr_groups import dimensions_of
from knnsweep.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from knnsweep.datasets.tables.table import Table

_USUAL_STEMS = {
    "features": ("x", "data", "features", "fea", "images", "embeddings", "inputs"),
    "target": ("y", "target", "targets", "label", "labels", "class", "gnd"),
}


@dataclass
class Container:
    """A file or a store of named arrays. The fields of a lone record array count as arrays."""

    title: str
    arrays: Arrays

    def __post_init__(self) -> None:
        self.arrays = {name: it for name, it in self.arrays.items() if it.shape and all(it.shape)}
        if not self.arrays:
            raise InputError(f"{self.title} holds no arrays of numbers or text.")
        first, *others = self.arrays.values()
        if first.dtype.names and not others:
            records = first[:]
            self.arrays = {field: records[field] for field in first.dtype.names}

    def find(self, name: object, option: str) -> str:
        if (key := str(name).lstrip("/")) in self.arrays:
            return key
        raise InputError(
            f"{option}={name!r} is not an array of {self.title}.{did_you_mean(name, self.arrays)} "
            + self.list_arrays()
        )

    def evident(self, option: str, split: str = "train") -> str | None:
        """The array that its name or shape marks as the features or the target of a split."""
        names = [name for name in self.arrays if _split_of(name) == split]
        names = names or [name for name in self.arrays if _split_of(name) is None]
        if option == "features":
            names = [name for name in names if len(self.arrays[name].shape) > 1]
        usual = [name for name in names if _stem(name) in _USUAL_STEMS[option]]
        if option == "features" and not usual:
            usual = [name for name in names if not is_vector(self.arrays[name])]
        return usual[0] if len(usual) == 1 else None

    def required(self, option: str, split: str = "train") -> str:
        if (name := self.evident(option, split)) is not None:
            return name
        others = " or a file of labels, or a column by its position" if option == "target" else ""
        raise InputError(
            f"Which array of {self.title} holds the {option}? Name it with {option}={others}. "
            + self.list_arrays()
        )

    def test_twin(self, name: str) -> str | None:
        """X_test for X or X_train, and test/data for train/data."""
        twins = [
            other
            for other in self.arrays
            if other != name and _split_of(other) == "test" and _bare(other) == _bare(name)
        ]
        return twins[0] if len(twins) == 1 else None

    def _columns(self) -> Arrays:
        """The one-dimensional arrays of the commonest length."""
        vectors = {name: it for name, it in self.arrays.items() if is_vector(it)}
        vectors = {
            name: it.T if it.shape[0] < max(it.shape) else it for name, it in vectors.items()
        }
        if not vectors:
            raise InputError(f"{self.title} has no columns. {self.list_arrays()}")
        length = Counter(it.shape[0] for it in vectors.values()).most_common(1)[0][0]
        return {name: it for name, it in vectors.items() if it.shape[0] == length}

    def is_table(self, choice: Choice) -> bool:
        """Whether the target is a column: of the only matrix, or among one-dimensional arrays."""
        target, features = choice.target, listed(choice.features)
        if isinstance(target, int | list) or len(features) > 1:
            return True
        if isinstance(target, str) and target not in self.arrays:
            return bool(re.fullmatch(r"-?\d+", target))
        has_matrix = not all(map(is_vector, self.arrays.values())) or self.evident("features")
        return not has_matrix and not features

    def as_table(self, features: Columns | None) -> "Table":
        from knnsweep.datasets.tables.typed import arrays_table, matrix_table

        arrays = list(self.arrays.values())
        if len(arrays) == 1 and len(arrays[0].shape) == 2 and not is_sparse(arrays[0]):
            return matrix_table(arrays[0], self.title)
        if not listed(features) and not all(map(is_vector, arrays)):
            raise InputError(
                f"{self.title} is not one table but {counted(len(arrays), 'array')}. Name one as "
                f"target= and one as features=. {self.list_arrays()}"
            )
        return arrays_table(self._columns(), self.title)

    def list_arrays(self) -> str:
        shapes = (f"{quoted(name)} {tuple(it.shape)}" for name, it in self.arrays.items())
        return f"It holds {some(shapes)}."

    def values(self, name: str) -> np.ndarray:
        array = self.arrays[name]
        values = array.toarray() if is_sparse(array) else np.asarray(array[:])
        return values.ravel() if is_vector(values) else values

    def part(self, features: str, target: str | ReadLabels | None, groups: Any = None) -> Part:
        """`target` and `groups` are the names of arrays, or values."""
        matrix, notes = self.arrays[features], []
        labels = self.arrays[target] if isinstance(target, str) else target and target.values
        if labels is not None and (axis := _row_axis(matrix, labels)):
            matrix = _with_axis_first(matrix, axis)
            notes.append(f"Transposed {quoted(features)} of {self.title}, to a row per target.")
        part = Part(matrix_rows(matrix), notes=notes)
        if isinstance(groups, str):
            groups = self.values(groups)
        if groups is None and isinstance(target, str) and _can_wait(labels, len(part.rows)):
            part.labels = partial(_read_labels, self, target, len(part.rows))
        elif labels is not None:
            part.attach(
                self.title, self.values(target) if isinstance(target, str) else target, groups
            )
        return part


def training_and_test(container: Container, choice: Choice) -> tuple[Part, Part | None]:
    if choice.ignore is not None or choice.categorical is not None:
        raise InputError(
            f"ignore= and categorical= choose columns of a table, and {container.title} holds "
            "arrays. Name the array of features with features=."
        )
    named = listed(choice.features)
    features = container.find(named[0], "features") if named else container.required("features")
    target = container.required("target") if choice.target is None else choice.target
    target = container.find(target, "target") if isinstance(target, str) else target
    groups = choice.groups
    groups = container.find(groups, "groups") if isinstance(groups, str | int) else groups
    target_name = target if isinstance(target, str) else None
    if features == target_name:
        raise InputError(f"{quoted(target)} cannot be both the features and the target.")
    train = container.part(features, target, groups)
    train.encoding = arrays_encoding(features, target_name)
    if target_name is None:
        return train, None
    train.notes.insert(0, f"Features: array {quoted(features)}. Target: array {quoted(target)}.")
    test_features, test_target = container.test_twin(features), container.test_twin(target_name)
    if test_features is None or test_target is None:
        return train, None
    test = container.part(test_features, test_target)
    test.notes.insert(0, f"Test set: arrays {quoted(test_features)} and {quoted(test_target)}.")
    return train, test


def matching_name(container: Container, encoding: dict[str, Any] | None, option: str) -> str:
    """In a test or prediction file, the array that plays the part it played in training."""
    name = encoding[option] if encoding and encoding["kind"] == "arrays" else None
    if name is not None and (twin := container.test_twin(name)):
        return twin
    return name if name in container.arrays else container.required(option, "test")


def is_vector(array: Any) -> bool:
    return len(array.shape) == 1 or (len(array.shape) == 2 and 1 in array.shape)


def _split_of(name: str) -> str | None:
    found = re.search(r"train|test|(?<![a-z])val(id(ation)?)?(?![a-z])", name.lower())
    return found[0] if found else None


def _bare(name: str) -> str:
    return re.sub(r"train(ing)?|test(ing)?|[\W_]", "", name.lower())


def _stem(name: str) -> str:
    return _bare(name.rpartition("/")[2])


def _row_axis(matrix: Any, labels: Any) -> int:
    """The axis of `matrix` that has one place for each label."""
    dimensions, label_dimensions = dimensions_of(matrix), dimensions_of(labels)
    if label_dimensions and label_dimensions[0] in dimensions:
        return dimensions.index(label_dimensions[0])
    length = max(labels.shape) if is_vector(labels) else labels.shape[0]
    return -1 if matrix.shape[0] != length == matrix.shape[-1] else 0


def _with_axis_first(matrix: Any, axis: int) -> Any:
    if is_instance(matrix, "zarr", "Array"):
        import dask.array as da

        matrix = da.from_zarr(matrix)
    if isinstance(matrix, OnDisk) or is_sparse(matrix):
        return matrix.T
    return np.moveaxis(
        matrix.data if is_instance(matrix, "xarray", "DataArray") else matrix, axis, 0
    )


def _can_wait(labels: Any, length: int) -> bool:
    """Labels in a store that can hold no gap drop no rows, so nothing needs them yet."""
    is_stored = is_instance(labels, "zarr", "Array")
    return is_stored and labels.dtype.kind in "biuSU" and labels.shape[0] == length


def _read_labels(container: Container, name: str, length: int) -> np.ndarray:
    return as_labels(container.values(name), f"The target of {container.title}", length)


def matrix_rows(matrix: Any) -> Rows:
    if is_sparse(matrix):
        check_dense_size(matrix.shape)
        matrix = matrix.tocsr()
    elif not isinstance(matrix, OnDisk):
        return as_rows(matrix[:][:, None] if len(matrix.shape) == 1 else matrix)

    def stream() -> Iterator[np.ndarray]:
        for start in range(0, len(rows), rows.block_rows):
            block = matrix[start : start + rows.block_rows]
            yield block.toarray() if is_sparse(block) else block

    shape = matrix.shape if len(matrix.shape) > 1 else (*matrix.shape, 1)
    rows = StreamedRows(shape, matrix.dtype, stream)
    return rows
