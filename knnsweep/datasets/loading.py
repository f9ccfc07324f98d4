"""`load`."""

from knnsweep.datasets.addresses import Address, absolute
from knnsweep.datasets.data import Data
from knnsweep.datasets.named import NAMED_SETS, load_named
from knnsweep.datasets.stores import open_zarr, read_store


def load(source: Address) -> Data:
    """Open a named set or a data store."""
    if isinstance(source, str) and source in NAMED_SETS:
        return load_named(source)
    address = absolute(source)
    return read_store(open_zarr(address), address)
