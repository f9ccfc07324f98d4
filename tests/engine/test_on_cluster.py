import numpy as np
from dask.task_spec import Task

from knnsweep.engine.on_cluster import ClusterRunner


def test_sending_a_graph_to_a_cluster_hashes_none_of_it(two_workers, count_calls):
    y = np.arange(600)
    hashed = count_calls(Task, "__dask_tokenize__")
    runner, found = ClusterRunner(two_workers, lambda: None), {}
    graph = {"total": Task("total", np.sum, runner.share("rows", y))}
    runner.run(graph, ["total"], found.__setitem__)
    runner.close()
    assert (found, hashed) == ({"total": y.sum()}, [])
