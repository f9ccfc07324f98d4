"""A process cluster that stays up from one workload to the next.

There is only one, since even an idle cluster takes 2% of two cores from whatever is being timed.
"""

import atexit
import logging
import time
from functools import cache

from distributed import Client, LocalCluster


def process_client(workers):
    """Not dask's default client, so that other workloads still run on threads."""
    client = _client()
    client.cluster.scale(workers)
    while len(client.nthreads()) != workers:
        time.sleep(0.05)
    return client


@cache
def _client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    client = Client(cluster, set_as_default=False)
    atexit.register(cluster.close)
    atexit.register(client.close)
    return client
