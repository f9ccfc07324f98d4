"""Whether a cluster can run a sweep, with a message in place of a hang when it cannot."""

import time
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
_LOOK_SECONDS = 3.0


class _Roster:
    """What one client has learnt of its cluster's workers."""

    def __init__(self, client: Client) -> None:
        self.approved: set[str] = set()
        self._known_dead = _died_at_work(client)
        self._looked = time.monotonic()

    def report(self, client: Client, tell: Callable[[str], None]) -> None:
        """A late worker without knnsweep dies on unpickling its first task, before it is asked."""
        if time.monotonic() - self._looked < _LOOK_SECONDS:
            return
        died, self._looked = _died_at_work(client), time.monotonic()
        for worker in sorted(died - self._known_dead - self.approved):
            tell(
                f"The worker at {worker} ended as soon as it was given a task. Check that it can "
                f"import knnsweep {__version__}; its log has the cause."
            )
        self._known_dead = died


_rosters: WeakKeyDictionary[Client, _Roster] = WeakKeyDictionary()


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
        roster = _roster_of(client)
        roster.report(client, on_wait)
        if not (workers := client.nthreads()):
            wait_for_workers(client, on_wait, lambda: roster.report(client, on_wait))
            workers = client.nthreads()
        if newcomers := set(workers) - roster.approved:
            roster.approved |= _approve(client, newcomers)
    except Exception as error:
        # A client that closes under a call fails in many ways, not only with OSError.
        if isinstance(error, OSError) or client.status != "running":
            raise KnnsweepError(
                "Lost the connection to the dask scheduler. A sweep with a store resumes when "
                "it is run again."
            ) from error
        raise


def _roster_of(client: Client) -> _Roster:
    if client not in _rosters:
        _check_scheduler(client)
        _rosters[client] = _Roster(client)
    return _rosters[client]


def _died_at_work(client: Client) -> set[str]:
    events = [event for _, event in client.get_events("all")]
    removals = [event for event in events if event.get("action") == "remove-worker"]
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
