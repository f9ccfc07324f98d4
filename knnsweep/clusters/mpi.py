"""The ranks of one MPI launch as a cluster, through dask-mpi."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
import dask_mpi
from distributed import Client, Security
from distributed.utils import get_ip_interface, silence_logging_cmgr

from knnsweep.clusters.settings import DASHBOARD_ADDRESS, require_count, require_memory
from knnsweep.errors import InputError, KnnsweepError

SETTINGS = ("cores", "memory", "interface", "local_directory", "dashboard_address")


@contextmanager
def mpi_cluster(settings: dict[str, Any]) -> Iterator[str]:
    """Yield the scheduler's address on rank 1. Every other rank serves, then exits the program."""
    world = _world()
    _validate(settings)
    with dask.config.set(_shared_credentials(world)), silence_logging_cmgr(logging.ERROR):
        is_client = dask_mpi.initialize(
            nthreads=settings.get("cores", 1),
            memory_limit=settings.get("memory", "auto"),
            interface=settings.get("interface"),
            local_directory=settings.get("local_directory"),
            dashboard_address=settings.get("dashboard_address", DASHBOARD_ADDRESS),
            protocol="tls",
            exit=False,
        )
        if not is_client:
            raise SystemExit(0)
        address = dask.config.get("scheduler_address")
        try:
            # Work is cut for the workers present, and one that arrived after the end would hang.
            with Client(address) as client:
                client.wait_for_workers(world.size - 2)
            yield address
        finally:
            dask_mpi.send_close_signal()


def _world() -> Any:
    try:
        from mpi4py import MPI  # importing it starts MPI
    except (ImportError, RuntimeError) as error:
        raise KnnsweepError(
            "mpi4py cannot load an MPI library. Load your site's MPI module, or install mpich."
        ) from error
    if MPI.COMM_WORLD.size < 3:
        raise InputError(
            f"An MPI cluster needs at least 3 ranks (scheduler, client, worker), and this run has "
            f"{MPI.COMM_WORLD.size}. Start it with `mpiexec -n 4 knnsweep run ...` or more."
        )
    return MPI.COMM_WORLD


def _validate(settings: dict[str, Any]) -> None:
    require_count("cores", settings.get("cores", 1))
    if "memory" in settings:
        require_memory("memory", settings["memory"])
    if "interface" in settings:
        try:
            get_ip_interface(settings["interface"])
        except ValueError as error:
            raise InputError(f"interface: {error}") from None


def _shared_credentials(world: Any) -> dict[str, Any]:
    """dask settings for one temporary certificate, which travels over MPI alone."""
    security = world.bcast(Security.temporary() if world.rank == 0 else None)
    pair = {"key": security.tls_worker_key, "cert": security.tls_worker_cert}
    return {
        "distributed.comm.require-encryption": True,
        "distributed.comm.tls.ca-file": security.tls_ca_file,
        **{f"distributed.comm.tls.{role}": pair for role in ("scheduler", "worker", "client")},
    }
