"""What a column holds, judged by its name and its first cells."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal

from olframe.data.cells import folded
from olframe.data.dates import DATE_LIKE
from olframe.data.numbers import spelling

Kind = Literal["numbers", "text", "dates", "index", "empty"]

WRITTEN_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1")
INDEX_NAMES = {"x", "index", "id", "row"}
DATE_NAMES = {"date", "datetime"}
NO_EXPERTS = {"time", "timestamp", "year", "month", "day", "hour", "minute", "id"}
"""Columns of numbers that are no forecasts, unless `--only` names them."""
MEASUREMENTS = 10
"""So many different numbers before one word are measurements, and not grades."""
PHRASE = 3
"""Free text has at least this many words to a cell, on average."""
MOST_LONG_NAMES = 200
_FILLER = re.compile(r"[-‐-―]+|\.")


def kind_of_text(text: str) -> Kind:
    """Accountants' negatives count as numbers, to be refused and not taken for categories."""
    if DATE_LIKE.fullmatch(text):
        return "dates"
    found = spelling(text.removeprefix("(").rstrip(")-"))
    return "numbers" if found and found.surely_a_number else "text"


def kind_of_texts(name: str, counts: Mapping[str, int]) -> Kind:
    """Given how often each cell that is not missing occurs.

    A column is numbers if half of its cells are, or most of its distinct values: the rest are then
    faults, not categories.
    """
    if not counts:
        return "empty"
    kinds = {text: kind_of_text(text) for text in counts}
    cells: Counter[Kind] = Counter()
    for text, count in counts.items():
        cells[kinds[text]] += count
    if 2 * cells["dates"] > cells.total() or folded(name) in DATE_NAMES:
        return "dates"
    numeric = [it for it, kind in kinds.items() if kind == "numbers" or _FILLER.fullmatch(it)]
    if 2 * cells["numbers"] >= cells.total() or 2 * len(numeric) > len(counts):
        return "numbers"
    units = {found.unit if (found := spelling(text)) else None for text in counts}
    measured = len(units) == 1 and None not in units and (numeric or len(counts) >= MEASUREMENTS)
    return "numbers" if measured else "text"


def is_free_text(cells: Sequence[str]) -> bool:
    """Whether cells that are not missing are phrases which seldom repeat, and so no categories."""
    distinct = set(cells)
    words = sum(len(text.split()) for text in distinct)
    varied = len(distinct) > min(len(cells) / 2, MOST_LONG_NAMES)
    return varied and words >= PHRASE * len(distinct)


def is_sentence(text: str) -> bool:
    """Whether one cell is enough to tell free text. A long name has capitals."""
    words = text.split()
    return len(words) >= PHRASE + 2 or sum(word[0].islower() for word in words) >= PHRASE
