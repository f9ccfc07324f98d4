"""The options of `load`. The command line derives its flags from this table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from knnsweep.datasets.limits import MAX_TABLE_COLUMNS
from knnsweep.errors import InputError, did_you_mean

Column = str | int
Columns = Column | Sequence[Column]

FORMATS = ("text", "excel", "parquet", "arff", "libsvm", "npy", "npz", "hdf5", "mat", "idx", "zarr")


@dataclass(frozen=True)
class LoadOption:
    """`kind` is the type of one value, and `many` says that a list of them is accepted."""

    name: str
    help: str
    kind: type = str
    many: bool = False


COLUMN_OPTIONS = (
    LoadOption("test", "file or store that holds the test set"),
    LoadOption("target", "column (name or position), array or file to predict", many=True),
    LoadOption("test_target", "file that holds the test targets, if the test file does not"),
    LoadOption("groups", "column, array or file that names the group of each row"),
    LoadOption("features", "use exactly these columns, or this array", many=True),
    LoadOption("ignore", "columns to leave out", many=True),
    LoadOption("categorical", "columns to read as categories, even if numbers", many=True),
    LoadOption("image_shape", "height and width of the image in each row", int, many=True),
)
READING_OPTIONS = (
    LoadOption("format", f"one of {', '.join(FORMATS)}"),
    LoadOption("separator", "one character, 'tab' or 'whitespace'"),
    LoadOption("decimal", "the decimal mark, '.' or ','"),
    LoadOption("header", "whether the first row holds column names", bool),
    LoadOption("skip_rows", "lines to skip above the table", int),
    LoadOption("sheet", "name or position of a workbook's sheet"),
    LoadOption("gaps", "words that mean no value, beside NA, ? and the like", many=True),
    LoadOption("text_encoding", "character encoding of a text file (default utf-8)"),
)


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is None is worked out from the file."""

    format: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | int | None = None
    gaps: Sequence[str] | None = None
    text_encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise InputError(
                f"format={self.format!r} is not one of {', '.join(FORMATS)}."
                + did_you_mean(self.format, FORMATS)
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal={self.decimal!r} must be '.' or ','.")
        if not isinstance(self.header, bool | None):
            raise InputError(
                f"header={self.header!r} must be True or False. "
                "To pass over lines above the header, use skip_rows=."
            )
        if not isinstance(self.skip_rows, int | None) or (self.skip_rows or 0) < 0:
            raise InputError(f"skip_rows={self.skip_rows!r} must be a whole number, 0 or more.")


@dataclass(frozen=True)
class Choice:
    """Which columns or arrays play which part. `target` and `groups` may also be the values."""

    target: Any = None
    groups: Any = None
    features: Columns | None = None
    ignore: Columns | None = None
    categorical: Columns | None = None


def listed(values: Any) -> list[Any]:
    """None, one value or several, as a list."""
    if values is None:
        return []
    if isinstance(values, range) and values[MAX_TABLE_COLUMNS:]:
        raise InputError(f"{values} is longer than the limit of {MAX_TABLE_COLUMNS:,} columns.")
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        values = [values]
    return [value.item() if hasattr(value, "item") else value for value in values]
