"""Cluster files: YAML whose `kind` names a way to start workers, and whose other keys tune it."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from knnsweep.clusters.queues import QUEUES
from knnsweep.errors import InputError, KnnsweepError, did_you_mean

KINDS = (*QUEUES, "mpi")


def described_cluster(file: Path) -> AbstractContextManager[Any]:
    """A context that runs the cluster in `file` and yields what a `Client` connects to."""
    settings = _read(file)
    kind = settings.pop("kind", None)
    if kind not in KINDS:
        raise InputError(
            f"{file} needs a kind among {', '.join(KINDS)}, not {kind!r}."
            + did_you_mean(kind, KINDS)
        )
    if kind == "mpi":
        _require_extra("mpi", "dask_mpi")
        from knnsweep.clusters import mpi

        _refuse_unknown(file, settings, mpi.SETTINGS)
        return mpi.mpi_cluster(settings)
    _require_extra("jobqueue", "dask_jobqueue")
    from knnsweep.clusters import batch

    _refuse_unknown(file, settings, batch.setting_names(QUEUES[kind]))
    return batch.batch_cluster(QUEUES[kind], settings)


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:  # from a stream, errors quote no line: it may be a secret
            settings = yaml.safe_load(stream)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the cluster file {file}: {error}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{file} must hold `key: value` lines, such as `kind: slurm`.")
    # dask's own configuration files spell these keys with hyphens.
    return {str(key).replace("-", "_"): value for key, value in settings.items()}


def _require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise KnnsweepError(
            f"This kind of cluster needs {module}. "
            f'In the knnsweep checkout, run: pip install ".[{extra}]"'
        )


def _refuse_unknown(file: Path, settings: dict[str, Any], known: Collection[str]) -> None:
    for key in settings:
        if key not in known:
            hint = did_you_mean(key, known) or f" The settings are {', '.join(sorted(known))}."
            raise InputError(f"{file} has an unknown setting {key!r}.{hint}")
