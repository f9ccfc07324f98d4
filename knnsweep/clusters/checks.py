"""Whether a cluster can run a sweep, with a message in place of a hang when it cannot."""

from collections.abc import Callable
from pkgutil import resolve_name
from weakref import WeakKeyDictionary

from distributed import Client

from knnsweep.clusters.waiting import wait_for_workers
from knnsweep.errors import KnnsweepError
from knnsweep.version import __version__

# Asked through the standard library, which a process without knnsweep can still unpickle.
_VERSION = "knnsweep.version:__version__"
_ANSWER_SECONDS = 10
_approved: WeakKeyDictionary[Client, set[str]] = WeakKeyDictionary()


def check_workers(client: Client, on_wait: Callable[[str], None]) -> None:
    """Return once the cluster has a worker and runs this version of knnsweep throughout.

    Each process is asked once, so a further call costs one round trip to the scheduler.

    Parameters
    ----------
    client
        A client of the cluster.
    on_wait
        Told what is being waited for, each time that changes.

    Raises
    ------
    KnnsweepError
        If the scheduler is gone, no worker can come any more, or knnsweep is missing or differs.
    """
    try:
        if client.status != "running":
            raise ConnectionError(f"the client is {client.status}")
        if client not in _approved:
            _check_scheduler(client)
            _approved[client] = set()
        if not (workers := client.nthreads()):
            wait_for_workers(client, on_wait)
            workers = client.nthreads()
        if newcomers := set(workers) - _approved[client]:
            _approved[client] |= _approve(client, newcomers)
    except Exception as error:
        # A client that closes under a call fails in many ways, not only with OSError.
        if isinstance(error, OSError) or client.status != "running":
            raise KnnsweepError(
                "Lost the connection to the dask scheduler. A sweep with a store resumes when "
                "it is run again."
            ) from error
        raise


def _check_scheduler(client: Client) -> None:
    try:
        answer = client.run_on_scheduler(resolve_name, _VERSION)
    except ImportError as error:
        answer = error
    _require_same_version(f"The scheduler at {client.scheduler.address}", answer)


def _approve(client: Client, workers: set[str]) -> set[str]:
    """The workers that answered. One that does not is leaving, or is asked again next time."""
    try:
        answers = client.run(
            resolve_name,
            _VERSION,
            workers=sorted(workers),
            on_error="return",
            callback_timeout=_ANSWER_SECONDS,
        )
    except TimeoutError:
        return set()
    answered = {worker for worker, answer in answers.items() if not isinstance(answer, OSError)}
    for worker in sorted(answered):
        _require_same_version(f"The worker at {worker}", answers[worker])
    return answered


def _require_same_version(who: str, answer: object) -> None:
    if answer == __version__:
        return
    failed = isinstance(answer, Exception)
    problem = f"cannot import knnsweep ({answer})" if failed else f"runs knnsweep {answer}"
    raise KnnsweepError(
        f"{who} {problem}, and this client runs knnsweep {__version__}. "
        "Install the same version in its environment and restart it."
    )
