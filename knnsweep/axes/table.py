"""The table of axes. Validation, planning, flags and estimator parameters derive from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from knnsweep.axes import values
from knnsweep.axes.metrics import METRICS
from knnsweep.axes.values import NO_LIMIT, Reader, Value, count_or, one_of, whole
from knnsweep.axes.weightings import WEIGHTINGS

Stage = Literal["rows", "fit", "search", "vote"]


@dataclass(frozen=True)
class Condition:
    """When an axis matters. ``holds`` sees the task and the cell's other settings."""

    on: str
    """The axis that it reads, or "task"."""
    text: str
    holds: Callable[[Mapping[str, Any]], bool]


def _when(name: str, *wanted: str) -> Condition:
    return Condition(
        name, f"{name} is {' or '.join(wanted)}", lambda cell: cell.get(name) in wanted
    )


def _when_record(name: str, table: Mapping[str, Any], holds: Callable[[Any], bool]) -> Condition:
    """For the values of the axis ``name`` whose record in ``table`` has some property."""
    wanted = " or ".join(value for value, record in table.items() if holds(record))
    return Condition(
        name,
        f"{name} is {wanted}",
        lambda cell: cell.get(name) in table and holds(table[cell[name]]),
    )


def _limited(name: str) -> Condition:
    return Condition(name, f"{name} is a number", lambda cell: cell.get(name, NO_LIMIT) != NO_LIMIT)


@dataclass(frozen=True)
class Axis:
    """A setting that can be swept."""

    name: str
    stage: Stage
    default: Value
    reader: Reader
    help: str
    applies: Condition | None = None
    words: Mapping[Value, str] = field(default_factory=dict)
    """Stored values that read as a word."""
    simpler: Literal[-1, 0, 1] = 0
    """1 where a larger value is the simpler model, -1 where a smaller one is."""

    def read(self, value: Any) -> Value:
        return values.read(self.name, self.reader, value)

    def show(self, value: Any) -> str:
        """A stored value as people write it."""
        value = self.read(value)
        if value in self.words:
            return self.words[value]
        # train_size keeps its point, which is what tells all rows (1.0) from one row.
        if isinstance(value, float) and self.name != "train_size":
            return str(value).removesuffix(".0")
        return str(value)


def _choice(
    name: str, stage: Stage, choices: str, help: str, applies: Condition | None = None
) -> Axis:
    """An axis of words. The first is the default."""
    words = choices.split()
    return Axis(name, stage, words[0], one_of(words), f"{help}: {', '.join(words)}", applies)


_CLASSIFYING = _when("task", "classification")
_BILINEAR = _when("metric", "bilinear")
_SAMPLED = ("random", "in_order", "confused")
_LEARNED = _when("pairs", *_SAMPLED, "all")
_IMAGES = _when_record("metric", METRICS, lambda metric: metric.family == "image")
_KERNELS = _when_record("weights", WEIGHTINGS, lambda weighting: weighting.has_bandwidth)

# An axis comes after those that its condition reads.
# fmt: off
AXES = {axis.name: axis for axis in (
    Axis("train_size", "rows", 1.0, values.size,
         "training rows to use: a count (int) or a fraction (float)"),
    Axis("per_class", "rows", NO_LIMIT, count_or("all"),
         "training rows of each class, in place of train_size", _CLASSIFYING, {NO_LIMIT: "all"}),

    _choice("scale", "fit", "none standard minmax", "scaling of each feature"),
    Axis("n_features", "fit", NO_LIMIT, count_or("all"),
         "how many of the best features to keep", words={NO_LIMIT: "all"}, simpler=-1),
    _choice("select", "fit", "f_score mutual_info relief", "how features are ranked",
            _limited("n_features")),
    Axis("pca", "fit", NO_LIMIT, count_or("none"),
         "principal components to keep", words={NO_LIMIT: "none"}, simpler=-1),
    _choice("pca_solver", "fit", "exact oja", "how components are found", _limited("pca")),

    Axis("metric", "search", "minkowski", one_of(METRICS), f"distance: {', '.join(METRICS)}"),
    Axis("p", "search", 2.0, values.power, "Minkowski power: above 0, or inf",
         _when("metric", "minkowski")),
    Axis("shortlist", "search", 300, whole(), "Euclidean neighbours that an image metric re-ranks",
         _IMAGES, simpler=-1),
    _choice("search", "search", "exact brute kdtree lsh", "how neighbours are found"),
    Axis("lsh_tables", "search", 16, whole(most=1024), "hash tables", _when("search", "lsh")),
    Axis("lsh_bits", "search", 12, whole(most=32), "bits of each hash", _when("search", "lsh")),

    _choice("mask", "fit", "pointwise neighbor full", "entries of the bilinear form", _BILINEAR),
    _choice("pairs", "fit", f"none {' '.join(_SAMPLED)} all",
            "training pairs that the bilinear weights are fitted to", _BILINEAR),
    Axis("pairs_per_bin", "fit", 400, whole(), "pairs for each pair of classes",
         _when("pairs", *_SAMPLED)),
    _choice("pair_target", "fit", "signed binary", "target across classes, -1 or 0", _LEARNED),
    Axis("ridge", "fit", 1e-6, values.penalty, "penalty on the bilinear weights", _LEARNED,
         simpler=1),

    Axis("k", "vote", 5, count_or("all"), "neighbours that vote, or all (a sweep tries 1..25)",
         words={NO_LIMIT: "all"}, simpler=1),
    Axis("include_ties", "vote", False, values.flag, "also count every row as far as the k-th"),
    Axis("weights", "vote", "uniform", one_of(WEIGHTINGS, {"distance": "inverse"}),
         f"weight of a vote: {', '.join(WEIGHTINGS)}"),
    Axis("bandwidth", "vote", 0.0, values.bandwidth,
         "width of the kernel; none adapts it to each query", _KERNELS,
         {0.0: "adaptive"}, simpler=1),
    _choice("class_weight", "vote", "none balanced", "weight of a class", _CLASSIFYING),
    _choice("tie_break", "vote", "nearest random smallest expected", "rule for a tied vote",
            _CLASSIFYING),
    _choice("regressor", "vote", "mean median linear interpolate", "how targets are combined",
            _when("task", "regression")),
    Axis("local_ridge", "vote", 0.0, values.penalty, "penalty on the local slope",
         _when("regressor", "linear"), simpler=1),
)}
# fmt: on

LARGEST_DEFAULT_K = 25
RECIPE_AXES = tuple(name for name, axis in AXES.items() if axis.stage != "vote")
BALLOT_AXES = tuple(name for name, axis in AXES.items() if axis.stage == "vote" and name != "k")
