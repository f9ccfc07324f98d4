"""A progress bar for long passes over a file."""

from typing import Any


def row_bar(action: str, total: int | None, progress: bool | None) -> Any:
    """By default it shows only in a terminal, and only once the pass has taken a second."""
    from tqdm import tqdm

    return tqdm(
        desc=action,
        total=total,
        unit=" rows",
        unit_scale=True,
        leave=False,
        delay=0 if progress else 1,
        disable=None if progress is None else not progress,
    )
