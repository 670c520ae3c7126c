import numpy as np
import pytest
from rich.console import Console

from olframe.display.chart import Curve, chart

ROUNDS = np.array([1.0, 10, 100, 1000])


def drawn(series, values, width=80, height=20):
    with (console := Console(width=width)).capture() as capture:
        console.print(chart(series, [Curve(ROUNDS, np.array(values, float))], 1000, width, height))
    return capture.get().splitlines()


def dots(line):
    return [column for column, mark in enumerate(line) if "\u2800" < mark <= "\u28ff"]


def test_a_point_lies_at_its_labels():
    lines = drawn("loss", [1, 1, 100, 1])
    peak = next(line for line in lines if dots(line))
    assert peak.split("│")[-2].strip() == "100"
    assert lines[-2].index(" 100 ") + 2 in dots(peak)


def test_a_curve_has_no_gaps():
    lines = drawn("loss", [1, 1, 100, 1])
    columns = sorted({column for line in lines for column in dots(line)})
    rows = [row for row, line in enumerate(lines) if dots(line)]
    assert min(len(columns) / 80, len(rows) / 20) > 0.7
    assert {*np.diff(columns), *np.diff(rows)} == {1}


@pytest.mark.parametrize(
    "values",
    [
        [0] * 4,
        [3] * 4,
        [1, -5, -9, -20],
        [np.nan, 1, np.inf, 2],
        [1e-300, 1, 1e149, 1],
        [np.nan] * 4,
    ],
)
@pytest.mark.parametrize("size", [(80, 20), (35, 6), (10, 3)])
def test_any_curve_is_drawn_at_the_size_asked(values, size):
    lines = drawn("regret", values, *size)
    assert (max(map(len, lines)), len(lines)) == size
