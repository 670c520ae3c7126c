import pytest

import olframe
from olframe.registry.specs import describe

NESTED = (
    "clip:learner=(by-horizon:steady=(mean;regression:prior=2),"
    "recent=(autocorrect:learner=(regression:prior=2,drift=0.1)))"
)
FILE = """
import attrs, olframe

@attrs.frozen
class Mine(olframe.Learner):
    step: float = {step}
"""


@pytest.mark.parametrize(
    ("kind", "spec", "canonical"),
    [
        ("learners", " saboa: radius = 2.0 ", "saboa:radius=2"),
        ("learners", "ml-poly:gradient-trick=False", "ml-poly:gradient_trick=false"),
        ("learners", "averaged:learner=saboa:radius=2", "averaged:learner=saboa:radius=2"),
        ("learners", "mix:members=( ogd ; kt )", "mix:members=(ogd;kt)"),
        ("learners", "screen:learner=(mean)", "screen:learner=mean"),
        ("learners", NESTED, NESTED),
        ("learners", "olframe_learners.OGD:step=0.5", "ogd:step=0.5"),
        ("environments", "sparse-iid:dim=1e3,radius=none", "sparse-iid:radius=none,dim=1000"),
        ("environments", "sparse-iid:loss=pinball:tau=0.9", "sparse-iid:loss=pinball:tau=0.9"),
    ],
)
def test_a_spec_and_its_description_stand_for_the_same_plugin(kind, spec, canonical):
    plugin = olframe.resolve(kind, spec)
    assert describe(plugin) == canonical
    assert olframe.resolve(kind, canonical) == plugin


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sabao", "Did you mean saboa"),
        ("ogd:rate=1", "no parameter 'rate'. Its parameters: step, schedule, offset"),
        ("ogd:z=1,y=1,x=1,w=1,v=1,u=1", "no parameter 'z'"),
        ("ogd:step", "should read key=value"),
        ("mix:members=(ogd;kt", "a parenthesis is not closed"),
        ("mix:members=(ogd;kt:nonsense=1)", "kt has no parameter 'nonsense'"),
        ("ogd:step=fast", "step must be a number"),
        ("ogd:step=nan", "step must be a number"),
        ("ogd:step=0", "step must be above 0"),
        ("ogd:step=1,step=2", "twice"),
        ("squint-boa:rates=2.7", "whole number"),
        ("saboa:tuning=best", "default or paper"),
        ("boa:prior=1", "pass it in Python"),
        ("nowhere.Class", "cannot load nowhere"),
        ("nowhere.py:Class", "cannot load nowhere.py"),
        ("math.pi", "no learner class"),
    ],
)
def test_a_wrong_spec_names_the_fault(spec, message):
    with pytest.raises(olframe.InputError, match=message):
        olframe.resolve("learners", spec)


def test_a_missing_parameter_is_named():
    with pytest.raises(olframe.InputError, match="table needs the parameter path"):
        olframe.resolve("environments", "table")


def test_a_file_is_loaded_again_once_it_is_edited(tmp_path):
    for step in (1.0, 2.0):
        (tmp_path / "mine.py").write_text(FILE.format(step=step))
        assert olframe.resolve("learners", f"{tmp_path}/mine.py:Mine").step == step
    assert olframe.resolve("learners", f"{tmp_path}/mine.py:Mine:step=3").step == 3
