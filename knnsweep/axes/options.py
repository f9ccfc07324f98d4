"""The settings of a sweep that are not swept: how cells are evaluated and what is kept."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from knnsweep.axes import values
from knnsweep.axes.scores import SCORES
from knnsweep.axes.values import Reader, Rejected, one_of, whole

TASKS = ("classification", "regression")


def _folds(value: Any) -> Any:
    if isinstance(value, str):
        if value == "loo":
            return value
    elif hasattr(value, "split"):
        return value
    elif isinstance(value, Iterable):
        return list(value)
    try:
        return whole(least=2)(value)
    except Rejected:
        raise Rejected("2 or more folds, 'loo', or a scikit-learn splitter.") from None


def _several(choices: Collection[str]) -> Reader:
    def reader(value: Any) -> tuple[str, ...]:
        words = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        return tuple(dict.fromkeys(one_of(choices)(word) for word in words))

    return reader


def _image_shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable) or len(list(value)) != 2:
        raise Rejected("(height, width).")
    return tuple(whole()(side) for side in value)


def _option(
    default: Any, reader: Reader, help: str, *, several: bool = False, fits: bool = False
) -> Any:
    """``fits`` marks an option that shapes the fitted cell, and not only how it is scored."""
    metadata = {"reader": reader, "help": help, "several": several, "fits": fits}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """Each field is a keyword of ``sweep`` and a flag. None is decided from the data."""

    cv: Any = _option(None, _folds, "folds: a number, or loo (5 when there is no test set)")
    inner_cv: int | None = _option(None, whole(least=2), "inner folds for a nested estimate")
    repeats: int = _option(1, whole(most=100_000), "times to redraw folds, subsets and ties")
    seed: int = _option(0, whole(least=0), "seed of everything that is drawn", fits=True)
    shuffle: bool = _option(
        True, values.flag, "false keeps file order for folds and subsets", fits=True
    )
    test_size: int | float | None = _option(
        None, values.size, "score on a sample of the test rows: a count or a fraction"
    )
    fit_on: str = _option(
        "subset",
        one_of(("subset", "pool")),
        "fit transforms on the subset, or once on the pool",
        fits=True,
    )
    missing: str | None = _option(
        None,
        one_of(("mean", "error", "drop")),
        "what to do with a gap: mean, error or drop",
        fits=True,
    )
    task: str | None = _option(None, one_of(TASKS), "classification or regression")
    scores: tuple[str, ...] = _option((), _several(SCORES), ", ".join(SCORES), several=True)
    keep: tuple[str, ...] = _option(
        (),
        _several(("confusion", "predictions")),
        "also keep: confusion, predictions",
        several=True,
    )
    image_shape: tuple[int, int] | None = _option(
        None, _image_shape, "height,width of the image in each row", several=True, fits=True
    )


OPTIONS = {option.name: option for option in fields(Options)}


def read_options(arguments: Mapping[str, Any]) -> Options:
    """Validate those of ``arguments`` that name options. None leaves the default."""
    return Options(
        **{
            name: values.read(name, OPTIONS[name].metadata["reader"], value)
            for name, value in arguments.items()
            if name in OPTIONS and value is not None
        }
    )
