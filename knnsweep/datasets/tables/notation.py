"""How numbers and gaps are written."""

import re
from collections.abc import Sequence
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

_GAP_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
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
_WITH_EITHER_MARK = re.compile(f"{_NUMBER['.']}|{_NUMBER[',']}")


def tidy(text: str) -> str:
    """One form for text that looks the same, however it was typed."""
    return normalize("NFC", text).replace("\u00a0", " ")


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return _WITH_EITHER_MARK.fullmatch(cell.replace(_MINUS, "-")) is not None


def is_word(cell: str, gaps: Sequence[str] | None) -> bool:
    return not (is_number(cell) or cell in gap_words(gaps, among_numbers=True))


def gap_words(gaps: Sequence[str] | None, *, among_numbers: bool) -> tuple[str, ...]:
    """`gaps` adds to the usual words, unless it lists the empty string: then it is all of them."""
    if gaps and "" in gaps:
        return tuple(gaps)
    return ("", *(gaps or ()), *_GAP_WORDS, *(_NUMBER_GAP_WORDS if among_numbers else ()))


def gap_numbers(gaps: Sequence[str] | None) -> list[float]:
    """Gaps such as -999, which are matched by value."""
    return [float(gap) for gap in gaps or () if re.fullmatch(_PLAIN, gap)]


def decimal_mark(cells: list[str]) -> str | None:
    """The mark under which more cells are numbers. 1,234 is a number under both."""
    text = pa.array(cells, pa.string())
    lead = _only_numbers(text, ",").null_count - _only_numbers(text, ".").null_count
    return None if lead == 0 else "." if lead > 0 else ","


def plain_numbers(text: pa.Array, decimal: str | None) -> pa.Array:
    """Numbers with a point and no other mark, as Arrow reads them, and null for all else."""
    grouping = "." if decimal == "," else ","
    digits = pc.replace_substring_regex(_only_numbers(text, decimal), f"[{_SPACERS}{grouping}]", "")
    return pc.replace_substring(digits, ",", ".")


def _only_numbers(text: pa.Array, decimal: str | None) -> pa.Array:
    text = pc.replace_substring(text, _MINUS, "-")
    return pc.if_else(pc.match_substring_regex(text, f"^(?:{_NUMBER[decimal]})$"), text, None)
