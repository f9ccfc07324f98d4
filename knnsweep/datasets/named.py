"""The data sets that `load` knows by name. `data/README.md` describes and credits them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from knnsweep.datasets.cache import cache_folder, cached
from knnsweep.datasets.data import Data
from knnsweep.datasets.limits import BLOCK_BYTES
from knnsweep.datasets.rows import ArrayRows
from knnsweep.errors import KnnsweepError

_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class NamedSet:
    """`parse` gets the files in the order of `sha256`. `mirrors` are tried in order."""

    parse: Callable[..., Data]
    sha256: dict[str, str] = field(default_factory=dict)
    mirrors: tuple[str, ...] = ()


def _digits() -> Data:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return Data(ArrayRows(X), y, image_shape=(8, 8))


def _usps(train_file: Path, test_file: Path) -> Data:
    train, test = np.loadtxt(train_file), np.loadtxt(test_file)
    return Data(
        ArrayRows(train[:, 1:]),
        train[:, 0].astype(np.int64),
        ArrayRows(test[:, 1:]),
        test[:, 0].astype(np.int64),
        image_shape=(16, 16),
    )


def _letter(file: Path) -> Data:
    cells = np.loadtxt(file, delimiter=",", dtype=str)
    return Data(ArrayRows(cells[:, 1:].astype(np.float64)), cells[:, 0].astype("U1"))


NAMED_SETS = {
    "digits": NamedSet(_digits),
    "usps": NamedSet(
        _usps,
        {
            "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
            "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
        },
        (
            "https://hastie.su.domains/ElemStatLearn/datasets/",
            "https://raw.githubusercontent.com/dgkim5360/"
            "the-elements-of-statistical-learning-notebooks/"
            "2c13a4818379451bcce802bcd7917f4878e12977/data/zipcode/",
        ),
    ),
    "letter": NamedSet(
        _letter,
        {
            "letter-recognition.data": (
                "2b89f3602cf768d3c8355267d2f13f2417809e101fc2b5ceee10db19a60de6e2"
            )
        },
        (
            "https://archive.ics.uci.edu/ml/machine-learning-databases/letter-recognition/",
            "https://raw.githubusercontent.com/kgolofit/MOW-14Z/"
            "80add3ecd1f51d79431252c97f71c043648cd15b/",
        ),
    ),
}


def load_named(name: str) -> Data:
    named = NAMED_SETS[name]
    data = cached(name, lambda: named.parse(*(_fetch(name, file) for file in named.sha256)))
    # A set this small travels with the tasks, so it also reaches workers that share no disk.
    if data.train.nbytes <= BLOCK_BYTES:
        data = data.with_changes(train=ArrayRows(data.train.read(0, len(data.train))))
    return data.with_changes(source={"source": name})


def _fetch(name: str, file: str) -> Path:
    """A local copy of one file of a named set, with the right hash."""
    import pooch

    expected = NAMED_SETS[name].sha256[file]
    folder = os.environ.get("KNNSWEEP_DATA")
    if folder and (local := Path(folder, name, file)).is_file():
        if (found := pooch.file_hash(str(local))) != expected:
            raise KnnsweepError(
                f"{local} is not the published file: its SHA-256 is {found}, not {expected}. "
                "Replace it, or remove it to have it downloaded."
            )
        return local
    downloads = cache_folder() / name
    failures = []
    for url in (mirror + file for mirror in NAMED_SETS[name].mirrors):
        try:
            downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
            return Path(pooch.retrieve(url, expected, file, downloads, downloader=downloader))
        except OSError as error:
            failures.append(f"  {url} ({type(error).__name__})")
        except ValueError:
            failures.append(f"  {url} (sent a file with another hash)")
    raise KnnsweepError(
        "\n".join([f"Could not download {file}. Tried:", *failures])
        + f"\nFetch it elsewhere and save it as {downloads / file}, or set KNNSWEEP_DATA to a "
        f"folder that holds {name}/{file}."
    )
