"""Which columns are the target, the groups and the candidates for features."""

from dataclasses import dataclass

from knnsweep.datasets.options import Choice, Columns, listed
from knnsweep.datasets.tables.table import Table
from knnsweep.errors import InputError

_TARGET_NAMES = ("target", "label", "labels")
# These are also the names of ordinary features, so they count only at either end of the table.
_TARGET_NAMES_AT_ENDS = ("class", "y")


@dataclass
class Roles:
    """Positions. `insisted` are features that the user named, which are never left out."""

    target: list[int]
    groups: list[int]
    candidates: list[int]
    categorical: set[int]
    insisted: set[int]


def assign_roles(table: Table, choice: Choice) -> Roles:
    def positions(option: str, columns: Columns | None) -> list[int]:
        return list(dict.fromkeys(table.position(column, option) for column in listed(columns)))

    groups = positions("groups", _if_columns(choice.groups))
    features, ignore = positions("features", choice.features), positions("ignore", choice.ignore)
    if choice.target is None:
        target = [_evident_target(table)]
    else:
        target = positions("target", _if_columns(choice.target))
    for option, others in (("features", features), ("groups", groups)):
        if shared := set(target) & set(others):
            raise InputError(
                f"The target, {table.call(min(shared))}, is also in {option}=. Remove it there."
            )
    if shared := set(groups) & set(features):
        raise InputError(f"The groups, {table.call(min(shared))}, cannot also be in features=.")
    taken = {*target, *groups, *ignore}
    candidates = [it for it in features or range(len(table.names)) if it not in taken]
    categorical = set(positions("categorical", choice.categorical))
    return Roles(target, groups, candidates, categorical, {*features, *categorical})


def _if_columns(given: object) -> Columns | None:
    """A target or groups argument either names columns or is the values themselves."""
    return given if isinstance(given, str | int | list) else None


def _evident_target(table: Table) -> int:
    names = [name.lower() for name in table.names]
    last = len(names) - 1
    named = [position for position, name in enumerate(names) if name in _TARGET_NAMES]
    named += [position for position in {0, last} if names[position] in _TARGET_NAMES_AT_ENDS]
    if len(named) == 1:
        return named[0]
    if not named and table.usual_target is not None:
        return table.usual_target
    # Under a header, a last column of text is as often a region or a split as it is the class.
    if not table.has_header and _text_columns(table) == [last]:
        return last
    raise InputError(
        f"Which column of {table.title} is the target? Name it with target=, by name or by "
        f"position (0 is the first, -1 the last). {table.list_columns()}"
    )


def _text_columns(table: Table) -> list[int]:
    if (batch := next(table.batches(), None)) is None:
        return []
    words = (len(table.cells(batch, position).word_rows) for position in range(len(table.names)))
    return [position for position, count in enumerate(words) if 2 * count > len(batch.places)]
