"""What a column holds, gathered batch by batch in bounded memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from knnsweep.datasets.limits import MAX_CATEGORIES
from knnsweep.datasets.tables.cells import Cells
from knnsweep.datasets.tables.notation import is_number
from knnsweep.datasets.tables.table import Table
from knnsweep.datasets.wording import quoted
from knnsweep.errors import InputError

_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d{2,4})([T ].*)?"
)
_NUMBER_WITH_SIGN = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d.,' \u00a0]*\)? ?[-%$€£¥]?")
_NUMBER_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?(\D{1,8})")
_INDEX_NAME = re.compile(r"(?i:unnamed: \d+|index|idx|#|row[ _.]?(names?|num(ber)?|no|id)?)")
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z]I[Dd]")
_SERIAL_NAME = re.compile(r"(?i:(.*[ _.-])?(no\.?|nr|number|code|key|serial))")
_ENOUGH_ROWS = 10

ROW_INDEX = "a row index"


@dataclass
class Profile:
    """Counts for one column.

    `distinct` is gathered only until it passes the limit on categories, and `sampled` counts the
    values that it covers. It skips plain numbers that cannot be IDs, and `missed_numbers` says so.
    """

    table: Table
    position: int
    is_categorical: bool = False
    rows: int = 0
    numbers: int = 0
    words: int = 0
    blanks: int = 0
    first_word: tuple[int, str] | None = None
    first_infinity: int | None = None
    distinct: set[str] = field(default_factory=set)
    sampled: int = 0
    missed_numbers: bool = False
    is_whole: bool = True
    is_float32: bool = True
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0

    def add(self, cells: Cells, places: Sequence[int]) -> None:
        self.rows += len(places)
        self.is_categorical |= pa.types.is_dictionary(cells.values.type)
        self.is_float32 &= cells.values.type in (pa.float32(), pa.float16())
        self._add_numbers(cells.numbers, places)
        if len(cells.word_rows):
            row = cells.word_rows[0]
            self.first_word = self.first_word or (places[row], cells.text.at(row))
            self.words += len(cells.word_rows)
        # Until a number turns up, "None" or "-" may yet prove to be a category.
        if self.numbers and not (self.is_text or (self.is_whole and self._is_id_if_unique)):
            self.missed_numbers = True
        elif len(self.distinct) <= MAX_CATEGORIES:
            blanks = int(np.count_nonzero(cells.text.gaps))
            self.blanks += blanks
            self.sampled += len(places) - blanks
            self.distinct.update(cells.text.spellings.drop_null().to_pylist())

    @cached_property
    def _is_id_if_unique(self) -> bool:
        return self.position == 0 or bool(_SERIAL_NAME.fullmatch(self.table.names[self.position]))

    def _add_numbers(self, numbers: np.ndarray, places: Sequence[int]) -> None:
        finite = np.isfinite(numbers)
        if not finite.all():
            if self.first_infinity is None and (infinite := np.isinf(numbers)).any():
                self.first_infinity = places[int(infinite.argmax())]
            numbers = numbers[finite]
        self.numbers += len(numbers)
        self.is_whole = self.is_whole and bool((numbers == np.rint(numbers)).all())
        if self.is_whole and len(numbers):
            self.low = min(self.low, float(numbers.min()))
            self.high = max(self.high, float(numbers.max()))
            self.total += numbers.sum(dtype=np.float64) if max(-self.low, self.high) < 2**63 else 0

    @property
    def is_text(self) -> bool:
        return self.is_categorical or self.words > 0

    @property
    def gaps(self) -> int:
        return self.blanks if self.is_text else self.rows - self.numbers

    @property
    def is_boolean(self) -> bool:
        return self.words > 0 and {word.lower() for word in self.distinct} <= {"true", "false"}

    def reason_to_leave_out(self) -> str | None:
        """Why this column is no feature, unless the user says that it is."""
        name = self.table.names[self.position] if self.table.has_header else ""
        is_unique = self._rarely_repeats
        can_identify = self.is_whole or self.words > self.numbers
        if not (self.numbers or self.words or self.is_categorical):
            return "empty"
        if name in self.table.index or self._counts_rows:
            return ROW_INDEX
        if can_identify and self.position == 0 and _INDEX_NAME.fullmatch(name):
            return ROW_INDEX
        if can_identify and (
            _ID_NAME.fullmatch(name) or (is_unique and _SERIAL_NAME.fullmatch(name))
        ):
            return "an ID"
        if self.words > self.numbers and self._share(_DATE) > 0.9:
            return "dates"
        if self.words > self.numbers and is_unique and not self._holds_quantities:
            return "an ID or free text"
        return "an ID" if self.may_be_id and not self.table.has_header else None

    @property
    def may_be_id(self) -> bool:
        """A first column of long whole numbers that hardly ever repeat."""
        is_long = self.is_whole and not self.words and 10_000 <= self.low < np.inf
        return self.position == 0 and is_long and self._rarely_repeats

    @property
    def _rarely_repeats(self) -> bool:
        return self.sampled >= _ENOUGH_ROWS and len(self.distinct) >= 0.9 * self.sampled

    @property
    def _counts_rows(self) -> bool:
        """0 or 1 up to the number of rows, in any order."""
        count = self.rows
        if not (self.is_whole and self.numbers == count >= _ENOUGH_ROWS and self.low in (0, 1)):
            return False
        expected = count * (self.low + self.high) / 2
        return self.high - self.low + 1 == count and abs(self.total - expected) <= 1e-12 * expected

    def check(self) -> None:
        """Refuse a column that is neither clean numbers nor plainly categories."""
        table, column = self.table, self.table.spell(self.position)
        if self.is_categorical:
            return
        if self.first_word is None:
            if self.first_infinity is not None:
                raise InputError(
                    f"Column {column} is infinite in {table.place(self.first_infinity)}. "
                    "Correct it, or read it as a gap with gaps=."
                )
            return
        numbers = sum(map(is_number, self.distinct))
        mostly_numbers = self.numbers >= self.words or numbers > max(10, len(self.distinct) / 2)
        if mostly_numbers or self.missed_numbers or self._holds_quantities:
            raise self._stray_word(*self.first_word)

    def _stray_word(self, place: int, word: str) -> InputError:
        column = self.table.spell(self.position)
        if is_number(word):
            way_out = "Name the decimal mark with decimal='.' or decimal=','"
        else:
            way_out = f"Correct it, or read it as a gap with gaps={quoted(word)}"
        return InputError(
            f"Column {column} holds numbers, but {self.table.place(place)} has {quoted(word)}. "
            f"{way_out}. If the column holds categories, say categorical={column}; to leave it "
            f"out, ignore={column}."
        )

    @property
    def _holds_quantities(self) -> bool:
        """Such as 12%, $5 or 3.5 kg, which would lose their order as categories."""
        matches = [_NUMBER_WITH_UNIT.fullmatch(word) for word in self.distinct]
        one_unit = len(matches) > 10 and all(matches) and len({it[1] for it in matches if it}) == 1
        return one_unit or (self._share(_NUMBER_WITH_SIGN) > 0.9 and self._share(_DATE) < 0.9)

    def _share(self, pattern: re.Pattern[str]) -> float:
        matches = sum(bool(pattern.fullmatch(word)) for word in self.distinct)
        return matches / max(1, len(self.distinct))

    def look_alikes(self) -> tuple[str, str] | None:
        """Two values that differ only in case, spacing or a full stop, as slips of typing do."""
        seen: dict[str, str] = {}
        for word in sorted(self.distinct) if self.is_text and not self.is_boolean else ():
            plain = "".join(normalize("NFKC", word).casefold().split()).rstrip(".")
            if len(plain) > 1 and seen.setdefault(plain, word) != word:
                return seen[plain], word
        return None

    def categories(self) -> list[str]:
        if len(self.distinct) > MAX_CATEGORIES:
            column = self.table.spell(self.position)
            raise InputError(
                f"Column {column} of {self.table.title} has at least {len(self.distinct):,} "
                f"categories, and the limit is {MAX_CATEGORIES:,}. Leave it out with "
                f"ignore={column}, or merge its rare categories."
            )
        return sorted(self.distinct)
