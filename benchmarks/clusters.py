"""Process clusters that stay up from one workload to the next."""

import atexit
import logging
from functools import cache

from distributed import Client, LocalCluster


@cache
def process_client(workers):
    """Not dask's default client, so that other workloads still run on threads."""
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    client = Client(cluster, set_as_default=False)
    atexit.register(cluster.close)
    atexit.register(client.close)
    return client
