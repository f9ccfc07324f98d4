"""A stretch of one column, as numbers and as text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnsweep.datasets.tables.notation import gap_numbers, gap_words, plain_numbers, tidy

_TRIAL_CELLS = 32


@dataclass
class Text:
    """Cell i reads `spellings[indices[i]]`, which is null for a gap.

    Categories are few, so all work on text is done once for each spelling.
    """

    spellings: pa.Array
    indices: np.ndarray

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice) -> "Text":
        return Text(self.spellings, self.indices[rows])

    @property
    def nbytes(self) -> int:
        return self.spellings.nbytes + self.indices.nbytes

    @property
    def gaps(self) -> np.ndarray:
        return self.for_each_cell(self.spellings.is_null())

    @property
    def truths(self) -> np.ndarray:
        """1 for true, 0 for false, NaN for anything else."""
        truths = pc.index_in(pc.utf8_lower(self.spellings), pa.array(["false", "true"]))
        return self.for_each_cell(truths.cast(pa.float64()))

    def codes(self, categories: Sequence[str]) -> np.ndarray:
        """Positions in `categories`, and -1 for a gap or any other value."""
        codes = pc.index_in(self.spellings, pa.array(categories, pa.string()))
        return self.for_each_cell(codes.fill_null(-1))

    def at(self, row: int) -> str:
        return str(self.spellings[self.indices[row]].as_py())

    def for_each_cell(self, for_each_spelling: pa.Array) -> np.ndarray:
        return for_each_spelling.to_numpy(zero_copy_only=False).take(self.indices)


class Cells:
    """Each cell is a number, a word or a gap.

    Attributes
    ----------
    numbers
        NaN at gaps and words. float32 if the values are, and else float64.
    word_rows
        Where the words are.
    """

    def __init__(self, values: pa.Array, decimal: str | None, gaps: Sequence[str] | None) -> None:
        self.values, self.decimal, self.gaps = values, decimal, gaps
        self.word_rows = np.empty(0, int)
        if (numbers := self._cast()) is None:
            numbers, self.word_rows = self._match()
        if codes := gap_numbers(gaps):
            numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
        self.numbers: np.ndarray = numbers

    @cached_property
    def text(self) -> Text:
        coded = self.values.cast(pa.string()).dictionary_encode(null_encoding="encode")
        spellings = pc.utf8_trim_whitespace(coded.dictionary)
        if not pc.all(pc.string_is_ascii(spellings), min_count=0).as_py():
            spellings = pa.array([it and tidy(it) for it in spellings.to_pylist()], pa.string())
        spellings = _blanked(spellings, gap_words(self.gaps, among_numbers=False))
        return Text(spellings, coded.indices.to_numpy())

    def _cast(self) -> np.ndarray | None:
        """Most columns are plain numbers, and a cast is many times faster than a pattern."""
        values = self.values
        if values.type in (pa.float32(), pa.float64()):
            return values.to_numpy(zero_copy_only=False)
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            return _floats(values)
        text = values if values.type == pa.string() else values.cast(pa.string())
        for prepared in [self._cleaned] if self.decimal == "," else [lambda it: it, self._cleaned]:
            with suppress(pa.ArrowInvalid):
                # Arrow writes a message for every cell that fails, so a few cells go first.
                _floats(prepared(text[:_TRIAL_CELLS]))
                return _floats(prepared(text))
        return None

    def _cleaned(self, text: pa.Array) -> pa.Array:
        """Without padding and gap words, and with a decimal point."""
        text = _blanked(pc.ascii_trim_whitespace(text), gap_words(self.gaps, among_numbers=True))
        if self.decimal != ",":
            return text
        # Here a point separates thousands, and must not be cast as a decimal point.
        return pc.replace_substring(pc.replace_substring(text, ".", "'"), ",", ".")

    def _match(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers in any notation, and the rows of the words."""
        filled = _blanked(self.text.spellings, gap_words(self.gaps, among_numbers=True))
        numbers = plain_numbers(filled, self.decimal).cast(pa.float64())
        is_word = self.text.for_each_cell(pc.and_(filled.is_valid(), numbers.is_null()))
        return self.text.for_each_cell(numbers), np.flatnonzero(is_word)


def _blanked(text: pa.Array, words: Sequence[str]) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(words, pa.string())), None, text)


def _floats(values: pa.Array) -> np.ndarray:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
