"""Which searches share a fit, and which share a pass over the training rows."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from knnsweep.axes.grid import Settings
from knnsweep.axes.metrics import METRICS
from knnsweep.axes.values import NO_LIMIT
from knnsweep.kernels.hashing import LARGEST_VALUE
from knnsweep.method.batch import Batch, Measure, Setting
from knnsweep.method.spaces import Space
from knnsweep.method.splits import Holdout, Split
from knnsweep.method.steps.oja import Oja
from knnsweep.method.steps.pca import PCA, WidePCA
from knnsweep.method.steps.scaling import FillGaps, Scale
from knnsweep.method.steps.selection import selection_step
from knnsweep.method.steps.similarity import LearnSimilarity
from knnsweep.method.steps.step import Step
from knnsweep.planning import meaning
from knnsweep.planning.cells import Cells

# A subset smaller than this share of the searched rows needs a list so deep that a search of its
# own is cheaper.
_LEAST_SHARE = 1 / 24
# Each holdout with subsets holds 4 bytes a training row while its batch runs.
_RANKED_ROWS = 2**24
_MOST_LISTS = 1024


class _Member(NamedTuple):
    split: Split
    asked: float
    """Tells apart sizes that were asked for separately, yet come to the same rows."""


class Sharing:
    """Groups the searches of a grid into batches."""

    def __init__(self, cells: Cells, has_gaps: bool) -> None:
        self.cells, self.problem, self.has_gaps = cells, cells.problem, has_gaps
        self.options = cells.problem.options
        widths = [w for w in cells.grid.values("pca") if w != NO_LIMIT]
        self._widest_pca = int(max(widths, default=0))
        self._spaces: dict[tuple[int, int, bool], Space] = {}

    def batches(self, searches: np.ndarray) -> list[Batch]:
        groups: dict[tuple, dict[Setting, dict[_Member, int]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        holdouts = self.cells.holdouts
        for number, own in groupby(searches.tolist(), lambda search: search // len(holdouts)):
            recipe, sizes = self.cells.recipes[number], self.cells.sizes[number].tolist()
            measure, setting = self._measure(recipe)
            per_class = 0 if recipe.get("per_class", NO_LIMIT) == NO_LIMIT else recipe["per_class"]
            shares_widths = measure.metric.family == "minkowski" and measure.search != "lsh"
            apart = not shares_widths or _may_overflow(setting)
            fixed = setting._replace(shortlist=0) if apart else None
            for search in own:
                holdout = holdouts[search % len(holdouts)]
                split = Split(holdout, sizes[search % len(holdouts)], per_class)
                key = self._space(number, split), measure, fixed, holdout.kind == "test"
                groups[key][setting][_Member(split, recipe["train_size"])] = search
        return [
            batch for key, found in groups.items() for batch in self._cut(key[0], key[1], found)
        ]

    def _space(self, recipe: int, split: Split) -> Space:
        """The space of a recipe, by its number, on one of its splits."""
        holdout = split.holdout
        if self.options.fit_on == "pool":
            split = Split(holdout, holdout.n_pool)
        settings = self.cells.recipes[recipe]
        repeat = holdout.repeat if settings.get("pairs") in ("random", "confused") else 0
        key = recipe, repeat, split.size < min(self.problem.n_features, settings["n_features"])
        if key not in self._spaces:
            self._spaces[key] = self._steps(settings, *key[1:])
        space = self._spaces[key]
        if not space.steps:
            return space
        if settings.get("pairs") == "none" and len(space.steps) == 1:
            split = _whole_training_set(self.problem.n_train)
        elif holdout.kind in ("test", "loo") and (split.is_whole or not self.options.shuffle):
            # These rows are the same in every repeat.
            split = split._replace(holdout=holdout._replace(repeat=0))
        return space._replace(fitted_on=split)

    def _steps(self, recipe: Settings, repeat: int, few_rows: bool) -> Space:
        steps: list[tuple[Step, int]] = []
        width, seed = self.problem.n_features, self.options.seed
        if self.has_gaps:
            steps.append((FillGaps(), width))
        if recipe["scale"] != "none":
            steps.append((Scale(recipe["scale"]), width))
        if recipe["n_features"] != NO_LIMIT:
            steps.append((selection_step(recipe["select"], seed), width))
            width = recipe["n_features"]
        if recipe["pca"] != NO_LIMIT:
            exact = WidePCA() if few_rows else PCA()
            oja = recipe["pca_solver"] == "oja"
            steps.append((Oja(seed, self._widest_pca) if oja else exact, width))
            width = recipe["pca"]
        if "mask" in recipe:
            similarity = LearnSimilarity(
                recipe["mask"],
                recipe["pairs"],
                recipe.get("pairs_per_bin"),
                recipe.get("pair_target"),
                tuple(map(float, self.cells.grid.values("ridge"))) if "ridge" in recipe else None,
                self.options.image_shape,
                seed,
                repeat,
            )
            steps.append((similarity, width))
        return Space(tuple(step for step, _ in steps), tuple(width for _, width in steps))

    def _measure(self, recipe: Settings) -> tuple[Measure, Setting]:
        hashes = (recipe["lsh_tables"], recipe["lsh_bits"]) if "lsh_bits" in recipe else None
        image_shape = self.options.image_shape if "shortlist" in recipe else None
        metric, width = METRICS[recipe["metric"]], meaning.width(recipe, self.problem.n_features)
        measure = Measure(metric, recipe["search"], recipe.get("ridge"), hashes, image_shape)
        return measure, Setting(recipe.get("p", 2.0), width, recipe.get("shortlist", 0))

    def _cut(
        self, space: Space, measure: Measure, found: dict[Setting, dict[_Member, int]]
    ) -> Iterator[Batch]:
        """Batches in which every setting meets every split."""
        alike = defaultdict(list)
        for setting in sorted(found):
            alike[frozenset(found[setting])].append(setting)
        for members, settings in alike.items():
            ordered = sorted(members)
            # A hash is drawn from its own split's rows.
            tiers = [[m] for m in ordered] if measure.search == "lsh" else self._tiers(ordered)
            for tier in tiers:
                splits = tuple(member.split for member in tier)
                for first in range(0, len(settings), _MOST_LISTS):
                    own = tuple(settings[first : first + _MOST_LISTS])
                    searches = np.array(
                        [found[setting][member] for setting in own for member in tier]
                    )
                    yield Batch(space, measure, own, splits, searches)

    def _tiers(self, members: list[_Member]) -> Iterator[list[_Member]]:
        """Sets of splits whose lists are worth sifting from one deep list."""
        least = self.problem.n_train * _LEAST_SHARE
        for related in self._related(members):
            apart = related
            if self._repay_one_search(_chains(related)):
                yield from self._joined(_chains([m for m in related if m.split.size >= least]))
                apart = [member for member in related if member.split.size < least]
            for chain in _chains(apart):
                yield from _by_size(chain)

    def _repay_one_search(self, chains: list[list[_Member]]) -> bool:
        """Whether a search of all the rows measures at most twice the pairs of one for each."""
        largest = [chain[-1].split for chain in chains]
        pairs_apart = sum(split.size * split.holdout.n_queries for split in largest)
        queries_apart = sum(split.holdout.n_queries for split in largest)
        n_queries = min(queries_apart, self.problem.n_rows(largest[0].holdout))
        return len(chains) > 1 and self.problem.n_train * n_queries <= 2 * pairs_apart

    def _joined(self, chains: list[list[_Member]]) -> Iterator[list[_Member]]:
        """All together, unless their ranks would take too much memory."""
        are_ranked = any(not chain[0].split.is_whole for chain in chains)
        step = max(1, _RANKED_ROWS // self.problem.n_train if are_ranked else len(chains))
        for first in range(0, len(chains), step):
            yield [member for chain in chains[first : first + step] for member in chain]

    def _related(self, members: list[_Member]) -> list[list[_Member]]:
        """Folds that follow the data's structure bar whole neighbourhoods, so they do not mix."""
        if self.problem.folds_are_random:
            return [members]
        by_tagging = defaultdict(list)
        for member in members:
            holdout = member.split.holdout
            by_tagging[holdout if holdout.kind == "inner" else holdout.tagging].append(member)
        return list(by_tagging.values())


def _may_overflow(setting: Setting) -> bool:
    """A pass fails as a whole, so a power this small must take no other setting with it."""
    return math.log(setting.width) / setting.p > math.log(sys.float_info.max / (2 * LARGEST_VALUE))


def _chains(members: Sequence[_Member]) -> list[list[_Member]]:
    """Each holdout's nested subsets, from the smallest up."""
    return [list(chain) for _, chain in groupby(members, lambda member: member.split.holdout)]


def _by_size(chain: list[_Member]) -> Iterator[list[_Member]]:
    while chain:
        least = chain[-1].split.size * _LEAST_SHARE
        yield [member for member in chain if member.split.size >= least]
        chain = [member for member in chain if member.split.size < least]


def _whole_training_set(n_train: int) -> Split:
    return Split(Holdout("test", 0, 0, 0, 0, n_train), n_train)
