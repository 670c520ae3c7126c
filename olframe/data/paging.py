"""A table's pages in time order, as often as they are needed."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from olframe.data.awake import AwakeLevels
from olframe.data.cells import folded, quoted
from olframe.data.dates import TimeFormat
from olframe.data.inputs import Input
from olframe.data.order import Direction, Timeline, backward_column, joined, time_order
from olframe.data.page import Page
from olframe.data.roles import DATES, Roles
from olframe.data.schema import Schema
from olframe.data.table import Tabular
from olframe.data.times import is_time_of_day
from olframe.data.totals import refuse_named_totals
from olframe.errors import InputError
from olframe.geometry.vectors import Array

Pages = Iterator[tuple[Page, Array | None]]
"""Each with its experts' awake levels, if there are any."""


class Paging:
    """Streams a table that is in order. Any other is sorted in memory, and becomes one page.

    Rows that are not to be learned keep their order.
    """

    def __init__(
        self,
        table: Tabular,
        reopen: Callable[[], Tabular],
        roles: Roles,
        schema: Schema,
        awake: Input | None,
        learning: bool,
        whole: bool = False,
        watched: Sequence[str] = (),
    ) -> None:
        """A table is taken `whole`, in order or not, if one row's label may teach any other row.

        The pages also hold the `watched` columns, as text.
        """
        self.roles, self.schema, self.awake = roles, schema, awake
        self.notes: dict[str, None] = {}
        self._unread, self._reopen, self._columns = [table], reopen, table.columns
        self._dates = self._hours = list[str]()
        if learning and not roles.time:
            self._dates = [name for name, kind in roles.left_out.items() if kind == DATES]
            self._hours = [name for name in table.columns if folded(name) == "hour"]
        texts = [*roles.categories, *roles.carried, roles.block, *self._dates, *watched]
        texts = [name for name in texts if name not in roles.numbers]
        if roles.target and table.kind(roles.target) != "numbers":
            texts.append(roles.target)  # Words are classes, and `None` may be one.
        self._texts = list(dict.fromkeys(filter(None, texts)))
        numbers = [*roles.numbers, roles.sample_weight, roles.target]
        numbers += self._hours if self._dates else []
        self._numbers = [name for name in dict.fromkeys(numbers) if name and name not in texts]
        self._in_order = not whole
        if learning and roles.time and not whole:
            timeline = Timeline(roles.time, roles.by, schema.times, None)
            self._in_order = timeline.is_in_order(self._read([], roles.carried))

    def __iter__(self) -> Pages:
        pages = self._with_awake(self._read(self._numbers, self._texts))
        if not self._in_order:
            return self._sorted(pages, self.roles.time, self.schema.times)
        return self._turned_if_backward(pages) if self._dates else pages

    def of_column(self, name: str) -> Iterator[Page]:
        """Pages of one column alone, in the table's own order."""
        return self._read([name], []) if name in self._numbers else self._read([], [name])

    def _read(self, numbers: Sequence[str], texts: Sequence[str]) -> Iterator[Page]:
        table = self._unread.pop() if self._unread else self._reopen()
        table.respell(self._columns)
        for page in table.pages(numbers, texts):
            refuse_named_totals(page, self.roles)
            yield page
        self.notes |= dict.fromkeys(table.skipped)

    def _with_awake(self, pages: Iterable[Page]) -> Pages:
        if self.awake is None:
            yield from ((page, None) for page in pages)
            return
        table = self.awake.open(self.roles.carried, self.schema.notation(learning=False))
        if not isinstance(table, Tabular):
            raise InputError(f"{table.name} must be a table with a column for each expert")
        levels = AwakeLevels(table, self.roles, self.schema.features)
        yield from ((page, levels.read(page)) for page in pages)
        levels.finish()

    def _turned_if_backward(self, pages: Pages) -> Pages:
        directions = list(map(Direction, self._dates))
        for number, (page, awake) in enumerate(pages):
            if not (column := backward_column(directions, page)):
                yield page, awake
                continue
            problem = f"the dates of {quoted(column)} run backwards"
            if number:
                cure = "sort the rows oldest first, or give --time or --ignore"
                raise page.refusal(0, column, f"{problem}: {cure}")
            self.notes[f"{problem}, so the rows were learned oldest first"] = None
            clocks = [name for name in self._dates if is_time_of_day(page.text(name)[0].as_py())]
            times = [column, *(clocks + self._hours)[:1]]
            rest = itertools.chain([(page, awake)], pages)
            yield from self._sorted(rest, times, TimeFormat(self.schema.options.date_order))

    def _sorted(self, pages: Pages, times: Sequence[str], settled: TimeFormat) -> Pages:
        levels: list[Array] = []

        def alone() -> Iterator[Page]:
            for page, awake in pages:
                levels.extend([] if awake is None else [awake])
                yield page

        if whole := joined(alone(), self._numbers, self._texts):
            order = time_order(whole, times, self.roles.by, settled, self.roles.origin)
            yield whole.take(order), np.concatenate(levels)[order] if levels else None
