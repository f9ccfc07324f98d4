"""What a cell holds: a number, a word or nothing."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

GAP_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
# Among words these may be categories. Among numbers they can only be gaps.
_NUMBER_GAP_WORDS = ("None", "none", "na", "NAN", "Null", "-", ".", "\\N")

_PLAIN = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))"
_SPACERS = " '\u00a0\u202f\u2019"
_MINUS = "\u2212"


def _grouped(separators: str, decimal: str) -> str:
    return rf"[+-]?[1-9][0-9]{{0,2}}(?:[{separators}][0-9]{{3}})+(?:[{decimal}][0-9]*)?"


_WITH_COMMA = _PLAIN.replace(r"\.", ",")
_NUMBER = {
    None: f"{_PLAIN}|{_grouped(_SPACERS, '.')}",
    ".": f"{_PLAIN}|{_grouped(_SPACERS + ',', '.')}",
    ",": f"{_WITH_COMMA}|{_grouped(_SPACERS + '.', ',')}",
}
_WITH_POINT_MARK, _WITH_COMMA_MARK = re.compile(_NUMBER["."]), re.compile(_NUMBER[","])


def tidy(text: str) -> str:
    return normalize("NFC", text).replace("\u00a0", " ")


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    cell = cell.replace(_MINUS, "-")
    return bool(_WITH_POINT_MARK.fullmatch(cell) or _WITH_COMMA_MARK.fullmatch(cell))


def is_word(cell: str, gaps: Sequence[str] | None) -> bool:
    return not (is_number(cell) or cell in gap_words(gaps, among_numbers=True))


def gap_words(gaps: Sequence[str] | None, *, among_numbers: bool) -> tuple[str, ...]:
    """`gaps` adds to the usual words, unless it lists the empty string: then it is all of them."""
    if gaps and "" in gaps:
        return tuple(gaps)
    return ("", *(gaps or ()), *GAP_WORDS, *(_NUMBER_GAP_WORDS if among_numbers else ()))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more cells are numbers. 1,234 is a number under both."""
    lead = sum(
        bool(_WITH_POINT_MARK.fullmatch(cell)) - bool(_WITH_COMMA_MARK.fullmatch(cell))
        for cell in (cell.replace(_MINUS, "-") for cell in cells)
    )
    return None if lead == 0 else "." if lead > 0 else ","


@dataclass
class Cells:
    """A stretch of one column, read as text or as numbers on demand."""

    OTHER = -1
    GAP = -2

    values: pa.Array
    decimal: str | None
    gaps: Sequence[str] | None

    @property
    def is_typed_number(self) -> bool:
        return pa.types.is_integer(self.values.type) or pa.types.is_floating(self.values.type)

    @cached_property
    def text(self) -> pa.Array:
        """Trimmed strings, null in the gaps."""
        text = pc.utf8_trim_whitespace(self.values.cast(pa.string()))
        if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
            # Words that look the same must be one category, however they were typed.
            coded = text.dictionary_encode()
            words = [tidy(word) for word in coded.dictionary.to_pylist()]
            text = pa.array(words, pa.string()).take(coded.indices)
        return _blanked(text, gap_words(self.gaps, among_numbers=False))

    @cached_property
    def _parsed(self) -> tuple[np.ndarray, np.ndarray]:
        numbers, words = self._parse_directly() or self._parse_text()
        codes = [float(gap) for gap in self.gaps or () if re.fullmatch(_PLAIN, gap)]
        return np.where(np.isin(numbers, codes), np.nan, numbers) if codes else numbers, words

    def _parse_directly(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Most columns are plain numbers, and a cast is many times faster than a pattern."""
        if self.is_typed_number or (self.decimal != "," and self.values.type == pa.string()):
            with suppress(pa.ArrowInvalid):
                return _floats(self.values), np.zeros(len(self.values), bool)
        return None

    def _parse_text(self) -> tuple[np.ndarray, np.ndarray]:
        text = _blanked(self.text, gap_words(self.gaps, among_numbers=True))
        text = pc.replace_substring(text, _MINUS, "-")
        fits = pc.match_substring_regex(text, f"^(?:{_NUMBER[self.decimal]})$")
        grouping = "." if self.decimal == "," else ","
        digits = pc.if_else(fits, text, None)
        digits = pc.replace_substring_regex(digits, f"[{_SPACERS}{grouping}]", "")
        words = pc.invert(fits.fill_null(True)).to_numpy(zero_copy_only=False)
        return _floats(pc.replace_substring(digits, ",", ".")), words

    @property
    def numbers(self) -> np.ndarray:
        """float64, NaN at gaps and words."""
        return self._parsed[0]

    @property
    def words(self) -> np.ndarray:
        """Which cells are neither numbers nor gaps."""
        return self._parsed[1]

    @property
    def truths(self) -> np.ndarray:
        """1 for true, 0 for false, NaN for anything else."""
        return _floats(pc.index_in(pc.utf8_lower(self.text), pa.array(["false", "true"])))

    def codes(self, categories: Sequence[str]) -> np.ndarray:
        """Positions in `categories`: `OTHER` for any other value, and `GAP` for a gap."""
        codes = pc.index_in(self.text, pa.array(categories, pa.string())).fill_null(self.OTHER)
        return pc.if_else(self.text.is_null(), self.GAP, codes).to_numpy()

    def shown(self, row: int) -> str:
        return str(self.text[row].as_py())


def _blanked(text: pa.Array, words: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(words, pa.string())), None, text)


def _floats(values: pa.Array) -> np.ndarray:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
