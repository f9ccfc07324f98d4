"""Whether a cluster can run a sweep, with a message in place of a hang when it cannot."""

import time
from collections.abc import Callable
from pkgutil import resolve_name
from weakref import WeakKeyDictionary

from distributed import Client

from knnsweep.clusters.waiting import scheduler_events, wait_for_workers
from knnsweep.errors import KnnsweepError
from knnsweep.version import __version__

# Asked through the standard library, which a process without knnsweep can still unpickle.
_VERSION = "knnsweep.version:__version__"
_ANSWER_SECONDS = 10
_SECONDS_BETWEEN_LOOKS = 3.0


class _KnownWorkers:
    """What one client has learnt of its cluster's workers."""

    def __init__(self, client: Client) -> None:
        self.approved: set[str] = set()
        self._known_dead = _died_at_work(client)
        self._looked = time.monotonic()

    def report_deaths(self, client: Client, tell: Callable[[str], None]) -> None:
        """A late worker without knnsweep dies on unpickling its first task, before it is asked."""
        if time.monotonic() - self._looked < _SECONDS_BETWEEN_LOOKS:
            return
        died = _died_at_work(client)
        self._looked = time.monotonic()
        for worker in sorted(died - self._known_dead - self.approved):
            tell(
                f"The worker at {worker} ended as soon as it was given a task. Check that it can "
                f"import knnsweep {__version__}; its log has the cause."
            )
        self._known_dead = died


_known_by_client: WeakKeyDictionary[Client, _KnownWorkers] = WeakKeyDictionary()


def check_workers(client: Client, on_wait: Callable[[str], None]) -> None:
    """Return once the cluster has a worker and runs this version of knnsweep throughout.

    Each process is asked once, so a further call costs one round trip to the scheduler.

    Parameters
    ----------
    client
        A client of the cluster.
    on_wait
        Told what is being waited for, each time that changes, and of workers that die on arrival.

    Raises
    ------
    KnnsweepError
        If the scheduler is gone, no worker can come any more, or knnsweep is missing or differs.
    """
    try:
        if client.status != "running":
            raise ConnectionError(f"the client is {client.status}")
        known = _known_workers(client)
        known.report_deaths(client, on_wait)
        if not (workers := client.nthreads()):
            wait_for_workers(client, on_wait, lambda: known.report_deaths(client, on_wait))
            workers = client.nthreads()
        if newcomers := set(workers) - known.approved:
            known.approved |= _approve(client, newcomers)
    except Exception as error:
        # A client that closes under a call fails in many ways, not only with OSError.
        if isinstance(error, OSError) or client.status != "running":
            raise KnnsweepError(
                "Lost the connection to the dask scheduler. A sweep with a store resumes when "
                "it is run again."
            ) from error
        raise


def _known_workers(client: Client) -> _KnownWorkers:
    if client not in _known_by_client:
        _check_scheduler(client)
        _known_by_client[client] = _KnownWorkers(client)
    return _known_by_client[client]


def _died_at_work(client: Client) -> set[str]:
    removals = scheduler_events(client, "remove-worker")
    return {it["worker"] for it in removals if it["processing-tasks"] and not it["expected"]}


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
