"""States that commit 53846b9 wrote open, and carry on as it did."""

import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

import olframe
from olframe.model.group import read_forecaster
from tests.state.scenarios import SAVED_AT, Y, scenarios

with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
    FILES = {it.name: archive.extractfile(it).read() for it in archive}
CONTINUATIONS = json.loads(FILES["continuations.json"])
SCENARIOS = scenarios({name.split(" on ")[0] for name in CONTINUATIONS if "," not in name})
# The order in which compiled sums are taken depends on the processor.
ROUNDING = {"rtol": 1e-9, "atol": 1e-12}


MIGRATED = [
    name for name in CONTINUATIONS if re.search("auto|active-set|kalman|meta-descent", name)
]


@pytest.mark.parametrize("name", MIGRATED)
def test_a_rebuilt_learner_keeps_what_it_learned_and_issued(name, tmp_path):
    (path := tmp_path / "state.olf").write_bytes(FILES[f"{name}.olf"])
    now, then = np.ravel(SCENARIOS[name].carry_on(path)), np.array(CONTINUATIONS[name])
    if name.startswith("job"):
        np.testing.assert_allclose(now[:SAVED_AT], then[:SAVED_AT], **ROUNDING)
    coming = slice(SAVED_AT, None) if name.startswith("job") else slice(-1)
    own, old = (np.mean((it[coming] - Y[SAVED_AT:]) ** 2) for it in (now, then))
    assert own <= 1.15 * old


@pytest.mark.parametrize("name", sorted(CONTINUATIONS.keys() - {*MIGRATED}))
def test_a_state_carries_on_as_its_release_did(name, tmp_path):
    (path := tmp_path / "state.olf").write_bytes(FILES[f"{name}.olf"])
    carried_on = np.ravel(SCENARIOS[name].carry_on(path))
    np.testing.assert_allclose(carried_on, CONTINUATIONS[name], **ROUNDING)


@pytest.mark.parametrize(
    "name", [name for name in CONTINUATIONS if "," in name and "pickled" not in name]
)
def test_saving_it_in_the_present_format_changes_nothing(name, tmp_path):
    (old := tmp_path / "old.olf").write_bytes(FILES[f"{name}.olf"])
    read_forecaster(old).save(new := tmp_path / "new.olf")
    np.testing.assert_array_equal(SCENARIOS[name].carry_on(new), SCENARIOS[name].carry_on(old))


@pytest.mark.parametrize("name", [name for name in CONTINUATIONS if name.startswith("job")])
def test_python_opens_every_job(name, tmp_path):
    (path := tmp_path / "state.olf").write_bytes(FILES[f"{name}.olf"])
    is_group = any(option in SCENARIOS[name].command for option in ("--by", "--quantiles"))
    assert type(olframe.load(path)) is (olframe.Group if is_group else olframe.Model)
