import pytest

from olframe.checks import cases


@pytest.mark.parametrize("case", cases("lazy-descent", "seasons", "path-length"), ids=str)
def test_conformance(case):
    case.run()
