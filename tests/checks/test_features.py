"""Each check of a feature can fail."""

import itertools

import attrs
import pytest

import olframe
from olframe import checks

COUNTER = itertools.count()
FAULTS = {
    "makes something": lambda kinds: [],
    "keeps its columns as others come": lambda kinds: [column(float, f"of {len(kinds) == 4}")],
    "derives cells of the kind declared": lambda kinds: [column(lambda it: {"a": it})],
    "derives a cell from its own row alone": lambda kinds: [column(lambda it: next(COUNTER))],
}


def column(compute, name="made"):
    return olframe.Derived(name, "numbers", ("some numbers",), compute)


@attrs.frozen
class Faulty(olframe.Feature):
    fault: str

    def derive(self, kinds):
        return FAULTS[self.fault](kinds)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_its_check(fault):
    (case,) = (it for it in checks.cases(Faulty(fault), modes=["compiled"]) if it.name == fault)
    assert case.outcome().status == "failed"


def test_a_column_with_a_memory_fails_the_checks_of_whole_models():
    cases = checks.cases(Faulty("derives a cell from its own row alone"), modes=["compiled"])
    assert [case.outcome().status for case in cases[-4:]] == ["failed"] * 4


def test_parameters_say_which_of_two_namesakes_is_meant():
    assert len(checks.cases("auto:convex=true")) < len(checks.cases("auto"))
