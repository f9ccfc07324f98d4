"""kNN the slow and obvious way, one configuration at a time.

Nothing here imports knnsweep, so that a fault in it cannot hide in its own check. What knnsweep
draws at random (subsets, test samples, random ties) is not reproduced: the oracle keeps file order.
"""

from tests.oracle.distances import distances, neighbours
from tests.oracle.evaluation import Cell, ImpossibleCell, evaluate, predict

__all__ = ["Cell", "ImpossibleCell", "distances", "evaluate", "neighbours", "predict"]
