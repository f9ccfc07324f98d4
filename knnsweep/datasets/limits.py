"""Sizes past which input is refused, and sizes that bound memory."""

from knnsweep.errors import InputError

MAX_FEATURES = 1_000_000
MAX_TABLE_COLUMNS = 100_000
MAX_CATEGORIES = 1_000
MAX_DENSE_BYTES = 16 * 2**30

BLOCK_BYTES = 4 * 2**20
PARSED_BYTES = 64 * 2**20
IN_MEMORY_BYTES = 256 * 2**20


def check_columns(count: int, limit: int = MAX_FEATURES) -> None:
    if count > limit:
        raise InputError(
            f"{count:,} columns are more than the limit of {limit:,}. "
            "Check that rows and columns are not swapped, or keep fewer columns."
        )


def check_dense_size(shape: tuple[int, ...]) -> None:
    """Refuse a sparse matrix whose dense form is out of all proportion."""
    size = 8 * int(shape[0]) * int(shape[1])
    if size > MAX_DENSE_BYTES:
        raise InputError(
            f"{shape[0]:,} sparse rows of {shape[1]:,} features take {size / 2**30:,.0f} GiB when "
            f"dense, and the limit is {MAX_DENSE_BYTES // 2**30} GiB. Reduce the features first, "
            "for example with scikit-learn's TruncatedSVD."
        )
