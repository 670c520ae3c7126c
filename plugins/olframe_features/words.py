"""The words of a text."""

import itertools
import re
from collections.abc import Mapping

import attrs

import olframe
from olframe_features.hashing import MOST_BITS, hashed

# What parts words is listed, since \w would cut the scripts whose vowels are combining marks.
WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u3003]+")


@attrs.frozen
class Words(olframe.Feature):
    """A feature `words(column)=word` that is 1 where a text has the word, in any letter case.

    Free text is read so without being asked.
    """

    column: str | None = None
    """By default, every column of free text."""
    pairs: bool = False
    """Also make a feature of every two words that follow each other."""
    bits: int | None = olframe.between(1, MOST_BITS, None)
    """Hash the words into at most 2^bits features, which bounds the memory."""

    def needs(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    def derive(self, kinds: Mapping[str, olframe.ColumnKind]) -> list[olframe.Derived]:
        if self.column is not None and kinds[self.column] not in ("text", "categories"):
            raise olframe.InputError(f"words: {self.column!r} holds {kinds[self.column]}, not text")
        recipe = {"op": "words", "pattern": WORD.pattern, "pairs": self.pairs, "bits": self.bits}
        return [
            olframe.Derived(f"words({name})", "counts", (name,), self._words, recipe, replaces=True)
            for name in self.needs() or [name for name in kinds if kinds[name] == "text"]
        ]

    def _words(self, text: str) -> dict[str, float]:
        words = WORD.findall(text.lower())
        words += list(map(" ".join, itertools.pairwise(words))) if self.pairs else []
        return hashed(dict.fromkeys(words, 1.0), self.bits)
