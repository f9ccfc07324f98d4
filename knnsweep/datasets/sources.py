"""Send each source to the reader of its format."""

import os
import re
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from knnsweep.datasets.addresses import absolute, file_name, file_system, is_url, public
from knnsweep.datasets.containers import CONTAINER_FORMATS, open_arrays
from knnsweep.datasets.data import Data
from knnsweep.datasets.files import format_of, reporting
from knnsweep.datasets.libsvm import libsvm_part
from knnsweep.datasets.members import Container, is_vector, matching_name, training_and_test
from knnsweep.datasets.named import NAMED_SETS, load_named
from knnsweep.datasets.options import Choice, Reading, listed
from knnsweep.datasets.parts import Part
from knnsweep.datasets.rows import is_sparse
from knnsweep.datasets.stores import is_data_store, open_zarr, read_store
from knnsweep.datasets.wording import counted
from knnsweep.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from knnsweep.datasets.tables.table import Table


@dataclass
class Reader:
    """Reads the sources of one call. Streamed rows can be read until `stack` closes."""

    reading: Reading
    stack: ExitStack
    progress: bool | None = None

    def training(self, source: str, choice: Choice) -> Data:
        format = self.format(source)
        choice = replace(choice, groups=self._values_if_file(choice.groups))
        if (data := _ready_made(source, format)) is not None:
            _refuse_columns(source, choice, "already has its features and target")
            return data if choice.groups is None else data.with_groups(choice.groups)
        target = label_file(source) if choice.target is None else choice.target
        choice = replace(choice, target=self._values_if_file(target))
        train, test = self._training_parts(source, format, choice)
        if isinstance(target, str) and choice.target is not target:
            train.notes.insert(0, f"Target: the labels in {file_name(target)}.")
        is_table = format != "zarr" or (train.encoding or {}).get("kind") == "table"
        data = train.as_data(from_table=is_table)
        return data if test is None else test.as_test_of(data)

    def _training_parts(self, source: str, format: str, choice: Choice) -> tuple[Part, Part | None]:
        if format == "libsvm":
            is_first = isinstance(choice.target, str | int) and str(choice.target) == "0"
            _refuse_columns(
                source, replace(choice, target=None) if is_first else choice, "is LIBSVM"
            )
            part, labels = libsvm_part(source)
            part.attach(file_name(source), labels, choice.groups)
            return part, None
        if format in CONTAINER_FORMATS:
            container = self._container(source, format)
            if not _is_table(container, choice):
                return training_and_test(container, choice)
            table = _as_table(container, choice.features)
        else:
            table = self._table(source, format, ())
        from knnsweep.datasets.tables.fitting import training_part

        return training_part(table, choice, self.reading.gaps, self.progress), None

    def test(self, source: str, target: str | None, data: Data) -> Part:
        target = target or label_file(source)
        part = self.more(source, data.encoding, data.train.shape[1], with_target=target is None)
        if target is not None:
            part.attach(file_name(source), self._labels(target))
        return part

    def more(
        self, source: str, encoding: dict[str, Any] | None, width: int | None, *, with_target: bool
    ) -> Part:
        """Test rows or rows to label, encoded as the training rows were."""
        format = self.format(source)
        was_table = encoding is not None and encoding["kind"] == "table"
        if (data := _ready_made(source, format)) is not None:
            _refuse_other_encoding(source, data.encoding, encoding)
            return Part(data.train, data.labels if with_target else None)
        if format == "libsvm":
            part, labels = libsvm_part(source, encoding, width)
            if with_target:
                part.attach(file_name(source), labels)
            return part
        if format in CONTAINER_FORMATS:
            container = self._container(source, format)
            if not was_table:
                features = matching_name(container, encoding, "features")
                target = matching_name(container, encoding, "target") if with_target else None
                return container.part(features, target)
            table = _as_table(container, None)
        else:
            named = encoding is not None and was_table and encoding["has_header"]
            table = self._table(source, format, encoding["columns"] if encoding and named else ())
        from knnsweep.datasets.tables.matching import matched_part, plain_encoding

        if encoding is None or not was_table:
            encoding = plain_encoding(width or len(table.names))
        return matched_part(
            table, encoding, with_target=with_target, gaps=self.reading.gaps, progress=self.progress
        )

    def format(self, source: str) -> str:
        if source in NAMED_SETS:
            return "named"
        fs, path = file_system(source)
        with reporting(source):
            if source.startswith("http") or fs.exists(path):
                return format_of(source, self.reading)
        folder = os.path.dirname(source)
        beside = os.listdir(folder) if os.path.isdir(folder) else []
        raise InputError(
            f"There is no file or store at {public(source)}."
            f"{did_you_mean(file_name(source), [*NAMED_SETS, *beside])} "
            f"The named sets are {', '.join(NAMED_SETS)}."
        )

    def _container(self, source: str, format: str) -> Container:
        return Container(file_name(source), open_arrays(source, format, self.stack))

    def _table(self, source: str, format: str, known: Collection[str]) -> "Table":
        from knnsweep.datasets.tables import text, typed

        if format == "parquet":
            return typed.parquet_table(source)
        if format == "arff":
            return typed.arff_table(source, self.reading)
        if format == "excel":
            from knnsweep.datasets.tables.workbooks import workbook_table

            return workbook_table(source, self.reading, set(known))
        return text.text_table(source, self.reading, set(known))

    def _values_if_file(self, value: Any) -> Any:
        return self._labels(value) if is_file(value) else value

    def _labels(self, source: str) -> np.ndarray:
        """The values of a file that holds one array or one column."""
        reader = replace(self, reading=Reading(text_encoding=self.reading.text_encoding))
        format = reader.format(source)
        if format in CONTAINER_FORMATS:
            container = reader._container(source, format)
            names = list(container.arrays)
            return container.values(names[0] if len(names) == 1 else container.required("target"))
        from knnsweep.datasets.tables.fitting import only_column

        return only_column(reader._table(source, format, ()), self.reading.gaps)


def is_file(value: Any) -> bool:
    """Whether a target or groups argument is an address. `located` has made those absolute."""
    if not isinstance(value, str):
        return False
    is_store = value.endswith(".zarr") and os.path.isdir(value)
    return is_url(value) or (os.path.isabs(value) and (is_store or os.path.isfile(value)))


def located(value: Any) -> Any:
    """A target or groups argument, made absolute if it names a file. Columns rarely have a dot."""
    looks_like_path = isinstance(value, str) and re.search(r"[./]|idx\d", value)
    if isinstance(value, os.PathLike) or (looks_like_path and is_file(absolute(value))):
        return absolute(value)
    return value


def _ready_made(source: str, format: str) -> Data | None:
    if format == "named":
        return load_named(source)
    if format == "zarr" and is_data_store(root := open_zarr(source)):
        return read_store(root, source)
    return None


def label_file(source: str) -> str | None:
    """MNIST and its likes keep their labels in a file beside the images."""
    folder, name = os.path.split(source)
    twin = os.path.join(folder, re.sub(r"images([-.])idx\d", r"labels\1idx1", name))
    return twin if twin != source and is_file(twin) else None


def _refuse_columns(source: str, choice: Choice, why: str) -> None:
    given = [f"{name}=" for name, value in vars(choice).items() if value is not None]
    if not isinstance(choice.groups, str | int):
        given = [option for option in given if option != "groups="]
    if given:
        raise InputError(f"{file_name(source)} {why}, so leave out {' and '.join(given)}.")


def _refuse_other_encoding(source: str, its: dict | None, training: dict | None) -> None:
    tables = [it["features"] for it in (its, training) if it and it["kind"] == "table"]
    if len(tables) == 2 and tables[0] != tables[1]:
        raise InputError(
            f"{file_name(source)} was imported with other columns or categories than the training "
            "data. Give the file that it was imported from."
        )


def _is_table(container: Container, choice: Choice) -> bool:
    """Whether the target is a column: of the only matrix, or among one-dimensional arrays."""
    target, features = choice.target, listed(choice.features)
    if isinstance(target, int | list) or len(features) > 1:
        return True
    if isinstance(target, str) and target not in container.arrays:
        return bool(re.fullmatch(r"-?\d+", target))
    vectors = [name for name, array in container.arrays.items() if is_vector(array)]
    has_matrix = len(vectors) < len(container.arrays) or container.evident("features")
    return not has_matrix and not features


def _as_table(container: Container, features: Any) -> "Table":
    from knnsweep.datasets.tables.typed import arrays_table, matrix_table

    arrays = list(container.arrays.values())
    if len(arrays) == 1 and len(arrays[0].shape) == 2 and not is_sparse(arrays[0]):
        return matrix_table(arrays[0], container.title)
    if not listed(features) and not all(map(is_vector, arrays)):
        raise InputError(
            f"{container.title} is not one table but {counted(len(arrays), 'array')}. Name one as "
            f"target= and one as features=. {container.list_arrays()}"
        )
    return arrays_table(container.columns(), container.title)
