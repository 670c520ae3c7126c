"""What olframe raises when the caller, not the code, is at fault."""


class InputError(ValueError):
    """A wrong call or bad data. The message names the cause and is fit to show as it stands."""


class UnsuitableError(InputError):
    """A learner or a meter cannot work on a game."""


class RowError(InputError):
    """One row cannot be played. The rows before it were, and it left no trace in the state."""

    def __init__(self, row: int, problem: str, column: int | None = None) -> None:
        super().__init__(row, problem, column)
        self.row, self.problem, self.column = row, problem, column

    def moved(self, offset: int) -> "RowError":
        """The same error, for rows that are counted from `offset` rows earlier."""
        return type(self)(self.row + offset, self.problem, self.column)

    def __str__(self) -> str:
        column = "" if self.column is None else f", column {self.column}"
        return f"row {self.row}{column}: {self.problem}"
