"""Send each source to the reader of its format."""

import os
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from knnsweep.datasets.addresses import file_name, file_system, is_web_address, public
from knnsweep.datasets.arguments import is_file, labels_beside
from knnsweep.datasets.array_files import ARRAY_FILE_FORMATS, open_arrays
from knnsweep.datasets.containers import Container, matching_name, training_and_test
from knnsweep.datasets.data import Data
from knnsweep.datasets.files import format_of, reporting
from knnsweep.datasets.labels import ReadLabels
from knnsweep.datasets.libsvm import libsvm_part
from knnsweep.datasets.named import NAMED_SETS, load_named
from knnsweep.datasets.options import Choice, Reading
from knnsweep.datasets.parts import Part
from knnsweep.datasets.stores import is_data_store, read_store
from knnsweep.datasets.zarr_groups import open_zarr, zarr_arrays
from knnsweep.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from knnsweep.datasets.tables.table import Table


@dataclass
class Reader:
    """Reads the sources of one call. Streamed rows can be read until `stack` closes.

    `parsed_bytes` is as in `Table`. `notes` gathers what is wrong with a store as a whole.
    """

    reading: Reading
    stack: ExitStack
    progress: bool | None
    parsed_bytes: int
    notes: list[str] = field(default_factory=list)

    def training(self, source: str, choice: Choice) -> Data:
        format = self.format(source)
        if is_file(choice.groups):
            choice = replace(choice, groups=self._labels(choice.groups).as_groups())
        if (data := _ready_made(source, format)) is not None:
            _refuse_columns(source, choice, "already has its features and target")
            return data if choice.groups is None else data.with_groups(choice.groups)
        target: Any = labels_beside(source) if choice.target is None else choice.target
        if is_file(target):
            choice = replace(choice, target=self._labels(target))
        train, test = self._training_parts(source, format, choice)
        if is_file(target):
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
        container = self._container(source, format)
        if container and not container.is_table(choice):
            return training_and_test(container, choice)
        table = container.as_table(choice.features) if container else self._table(source, format)
        from knnsweep.datasets.tables.fitting import training_part

        return training_part(self._prepared(table), choice, self.progress), None

    def test(self, source: str, target: str | None, data: Data) -> Part:
        target = target or labels_beside(source)
        part = self.matching(source, data.encoding, data.train.shape[1], with_target=target is None)
        if target is not None:
            part.attach(file_name(source), self._labels(target, as_text=_has_codes(data)))
        return part

    def matching(
        self, source: str, encoding: dict[str, Any] | None, width: int | None, *, with_target: bool
    ) -> Part:
        """Test rows or rows to label, encoded as the training rows were."""
        format = self.format(source)
        table_encoding = encoding if encoding and encoding["kind"] == "table" else None
        if (data := _ready_made(source, format)) is not None:
            _refuse_other_encoding(source, data.encoding, encoding)
            if not with_target:
                return Part(data.train)
            merged = (data.encoding or {}).get("merged_labels", "")
            return Part(data.train, data.labels, merged_labels=merged)
        if format == "libsvm":
            part, labels = libsvm_part(source, encoding, width)
            if with_target:
                part.attach(file_name(source), labels)
            return part
        container = self._container(source, format)
        if container and not table_encoding:
            features = matching_name(container, encoding, "features")
            target = matching_name(container, encoding, "target") if with_target else None
            return container.part(features, target)
        from knnsweep.datasets.tables.matching import matched_part, plain_encoding

        known = table_encoding["columns"] if table_encoding and table_encoding["has_header"] else ()
        table = container.as_table(None) if container else self._table(source, format, known)
        encoding = table_encoding or plain_encoding(width or len(table.names))
        return matched_part(
            self._prepared(table), encoding, with_target=with_target, progress=self.progress
        )

    def format(self, source: str) -> str:
        if source in NAMED_SETS:
            return "named"
        fs, path = file_system(source)
        with reporting(source):
            if is_web_address(source) or fs.exists(path):
                return format_of(source, self.reading)
        folder = os.path.dirname(source)
        beside = os.listdir(folder) if os.path.isdir(folder) else []
        raise InputError(
            f"There is no file or store at {public(source)}."
            f"{did_you_mean(file_name(source), [*NAMED_SETS, *beside])} "
            f"The named sets are {', '.join(NAMED_SETS)}."
        )

    def _container(self, source: str, format: str) -> Container | None:
        if format == "zarr":
            arrays, notes = zarr_arrays(source)
            self.notes += [note for note in notes if note not in self.notes]
        elif format in ARRAY_FILE_FORMATS:
            arrays = open_arrays(source, format, self.stack)
        else:
            return None
        return Container(file_name(source), arrays)

    def _prepared(self, table: "Table") -> "Table":
        table.gaps, table.parsed_bytes = self.reading.gaps, self.parsed_bytes
        return table

    def _table(self, source: str, format: str, known: Collection[str] = ()) -> "Table":
        from knnsweep.datasets.tables import delimited, typed

        if format == "parquet":
            return typed.parquet_table(source)
        if format == "arff":
            return typed.arff_table(source, self.reading)
        if format == "excel":
            from knnsweep.datasets.tables.workbooks import workbook_table

            return workbook_table(source, self.reading, set(known))
        return delimited.delimited_table(source, self.reading, set(known))

    def _labels(self, source: str, as_text: bool = False) -> ReadLabels:
        """The values of a file that holds one array or one column."""
        reader = replace(self, reading=Reading(text_encoding=self.reading.text_encoding))
        format = reader.format(source)
        if container := self._container(source, format):
            names = list(container.arrays)
            name = names[0] if len(names) == 1 else container.required("target")
            return ReadLabels(container.values(name))
        from knnsweep.datasets.tables.label_columns import file_labels

        return file_labels(self._prepared(reader._table(source, format)), as_text)


def _has_codes(data: Data) -> bool:
    """Whether classes that look like numbers are kept as text, as the test set's then must be."""
    if data.labels.dtype.kind != "U":
        return False
    from knnsweep.datasets.tables.notation import is_number

    return any(map(is_number, set(data.labels.tolist())))


def _ready_made(source: str, format: str) -> Data | None:
    if format == "named":
        return load_named(source)
    if format == "zarr" and is_data_store(root := open_zarr(source)):
        return read_store(root, source)
    return None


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
