"""From the command line's choice of cluster to a connected client."""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client
from distributed.utils import silence_logging_cmgr

from knnsweep.clusters.local import local_cluster
from knnsweep.errors import InputError, KnnsweepError

CONNECT_SECONDS = 10


@contextmanager
def connect(
    scheduler: str | os.PathLike[str] | None = None,
    cluster: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    threads: int | None = None,
    memory_limit: str | int | None = None,
) -> Iterator[Client]:
    """Yield a dask client, and afterwards stop whatever was started for it.

    Parameters
    ----------
    scheduler
        The address or scheduler file of a running cluster, which is left running.
    cluster
        A YAML file that describes a batch or MPI cluster to start.
    workers
        Worker processes to start on this machine. By default one worker runs in this process.
    threads
        Threads per local worker. By default the workers share all cores.
    memory_limit
        Memory per local worker, such as ``"4GB"``. By default the workers share all of it.

    Examples
    --------
    >>> with connect(threads=2) as client:
    ...     list(client.nthreads().values())
    [2]
    """
    local = {"workers": workers, "threads": threads, "memory_limit": memory_limit}
    _refuse_mixed({"scheduler": scheduler, "cluster": cluster, **local})
    with ExitStack() as quiet, ExitStack() as stack:
        if scheduler is not None:
            client = _join(os.fspath(scheduler))
        elif cluster is not None:
            from knnsweep.clusters.files import described_cluster

            client = Client(stack.enter_context(described_cluster(Path(cluster))))
        else:
            client = Client(stack.enter_context(local_cluster(workers, threads, memory_limit)))
        try:
            yield stack.enter_context(client)
        except BaseException:
            # Closing mid-task, or with the scheduler gone, logs tracebacks that bury the cause.
            quiet.enter_context(silence_logging_cmgr(logging.CRITICAL))
            raise


def _refuse_mixed(choices: dict[str, object]) -> None:
    given = [name for name, value in choices.items() if value is not None]
    if len(given) > 1 and given[0] in ("scheduler", "cluster"):
        raise InputError(
            f"{given[0]} and {given[1]} cannot be combined: scheduler joins a running cluster, "
            "cluster starts the one in a file, and the other settings size a local one."
        )


def _join(scheduler: str) -> Client:
    is_file = Path(scheduler).is_file()
    if not is_file and not re.fullmatch(r"(\w+://)?[^/]+:\d+|\w+://.+", scheduler):
        raise InputError(
            f"scheduler={scheduler!r} is neither a scheduler file nor an address "
            "such as tcp://host:8786."
        )
    address = _address_in(Path(scheduler)) if is_file else scheduler
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except OSError as error:
        raise KnnsweepError(
            f"No dask scheduler answered at {address} within {CONNECT_SECONDS} s. "
            "Check that it is running and, if it uses TLS, that dask has its credentials."
        ) from error
    except (TypeError, ValueError) as error:  # an unknown protocol, or TLS without credentials
        raise InputError(f"Cannot connect to the scheduler at {address}: {error}") from error


def _address_in(file: Path) -> str:
    try:
        return str(json.loads(file.read_bytes())["address"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{file} holds no scheduler address. `dask scheduler --scheduler-file` writes one."
        ) from error
