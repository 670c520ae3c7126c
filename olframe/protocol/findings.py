"""What a learner says about the rows that it has learned."""

from collections.abc import Mapping

import attrs


@attrs.frozen(kw_only=True)
class Findings:
    """Each covers the state's whole life."""

    wild_values: Mapping[int, int] = attrs.field(factory=dict)
    """For each coordinate that had any, how many of its values were set aside as wild."""
    gap_codes: Mapping[int, float] = attrs.field(factory=dict)
    """For each coordinate that has one, the wild value that is taken for a gap, such as 9999."""
    wild_labels: int = 0
    """How many labels were set aside as wild."""
    last_wild_label: float | None = None
    compared_rows: int = 0
    """On how many rows the next two were measured."""
    played_loss: float | None = None
    """The mean loss of the forecasts that were issued."""
    kept_loss: float | None = None
    """The mean loss of the kept model, on each row before it was learned."""
    sorted_labels: bool = False
    """Whether the labels only ever rose, or only fell, as they do in a file sorted by label."""
