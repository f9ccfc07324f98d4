"""The units of estimates, and how amounts of them are shown."""

NANOSECOND = 1e-9
MEGABYTE = 2**20


def show_bytes(count: float) -> str:
    for unit, size in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count / 1e3:.1f} kB"


def show_work(core_hours: float) -> str:
    for unit, amount in (("hours", core_hours), ("minutes", 60 * core_hours)):
        if amount >= 2:
            return f"{amount:,.0f} core-{unit}"
    seconds = 3600 * core_hours
    return f"{seconds:{'.2g' if seconds < 10 else '.0f'}} core-seconds"
