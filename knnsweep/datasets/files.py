"""Open a user's file, tell its format, and turn a reader's failure into a message."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePosixPath
from typing import IO, Any

from knnsweep.datasets.addresses import file_name, file_system, is_web_address, public
from knnsweep.datasets.options import Reading
from knnsweep.datasets.wording import reason
from knnsweep.errors import InputError, KnnsweepError

_SUFFIXES = {
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "arff": (".arff",),
    "libsvm": (".libsvm", ".svm", ".svmlight"),
    "npz": (".npz",),
    "mat": (".mat",),
    "hdf5": (".h5", ".hdf5"),
    "parquet": (".parquet", ".pq"),
    "npy": (".npy",),
}
_OPENINGS = {
    "parquet": rb"PAR1",
    "npy": rb"\x93NUMPY",
    "hdf5": rb"\x89HDF",
    "mat": rb"MATLAB \d",
    "idx": rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x04]",
    "arff": rb"(?i)(\s*%.*\n)*\s*@relation",
    "libsvm": rb"(#.*\n)*([-+.\deE]+[ \t\r]*\n)*[-+.\deE]+[ \t]+(qid:\d+ )?\d+:[-+.\deE]+\s",
}
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_OTHER_TABLES = (".json", ".jsonl", ".feather", ".arrow", ".rds", ".rdata", ".sav", ".dta")
_ARCHIVES = (".tar", ".tgz")


def format_of(address: str, reading: Reading) -> str:
    if reading.format is not None:
        return reading.format
    fs, path = file_system(address)
    suffixes = PurePosixPath(file_name(address).lower()).suffixes
    if suffixes[-1:] == [".zarr"] or (not is_web_address(address) and fs.isdir(path)):
        return "zarr"
    suffix = "".join(suffixes[-2:-1] if _compression(address) else suffixes[-1:])
    if suffix in _PICKLES + _OTHER_TABLES + _ARCHIVES:
        why = ", since loading a pickle can run any code" if suffix in _PICKLES else ""
        raise InputError(
            f"{file_name(address)}: {suffix} files are not read{why}. "
            "Save the data as CSV, Parquet or npz."
        )
    for name, known in _SUFFIXES.items():
        if suffix in known:
            return name
    with open_bytes(address) as file:
        opening = file.read(2**14)
    return next((name for name, it in _OPENINGS.items() if re.match(it, opening)), "text")


@contextmanager
def open_bytes(address: str) -> Iterator[IO[bytes]]:
    """The decompressed file. Whatever fails while it is open is reported as a fault of the file."""
    fs, path = file_system(address)
    with reporting(address), fs.open(path, "rb") as file:
        compression = _compression(address)
        if compression is None:
            yield file
        else:
            with _decompressed(file, compression, address) as content:
                yield content


@contextmanager
def open_text(address: str, reading: Reading, skipped_lines: int = 0) -> Iterator[IO[str]]:
    with open_bytes(address) as file:
        encoding = reading.text_encoding or "utf-8-sig"
        with io.TextIOWrapper(file, encoding) as text:  # type: ignore[type-var]
            for _ in islice(text, skipped_lines):
                pass
            yield text


@contextmanager
def reporting(address: str) -> Iterator[None]:
    try:
        yield
    except (KnnsweepError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{file_name(address)} is not {error.encoding} text. Name its encoding, such as "
            "text_encoding='cp1252' or text_encoding='utf-16', or its format with format=."
        ) from None
    except Exception as error:
        # Each library has its own exceptions for a damaged file, and most are undocumented.
        raise InputError(f"Cannot read {public(address)}: {reason(error)}.") from None


def _compression(address: str) -> str | None:
    from fsspec.utils import infer_compression

    return infer_compression(file_name(address))


def _decompressed(file: IO[bytes], compression: str, address: str) -> Any:
    from zipfile import ZipFile

    from fsspec.compression import compr

    if compression != "zip":
        return compr[compression](file, mode="rb")
    archive = ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
    if len(names) != 1:
        raise InputError(f"{file_name(address)} holds {len(names)} files. Unpack it and name one.")
    return archive.open(names[0])
