"""A state that cannot be right is refused before compiled code sees it."""

import functools
import operator
import pickle
import uuid
from datetime import date

import numpy as np
import pytest

import olframe
from olframe.jobs.job import Job
from olframe.state.files import read_document, write_document
from olframe.state.players import export_player, import_player
from olframe_learners.descent.adagrad import AdaGradState
from tests.state.editing import resaved, rewritten
from tests.state.scenarios import X, Y
from tests.state.test_format_1 import FILES


def model_in(document):
    return document["series"][0]["models"][0]


def leaves(node, path=()):
    if isinstance(node, dict | list):
        for key, part in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(part, (*path, key))
    else:
        yield path, node


def replace(document, path, value):
    functools.reduce(operator.getitem, path[:-1], document)[path[-1]] = value


@pytest.fixture
def saved(tmp_path):
    olframe.learn(X, Y).model.save(path := tmp_path / "state.olf")
    return path


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "cut short"),
        (rewritten(lambda it: it.update(format=99)), "newer olframe"),
        (rewritten(lambda it: model_in(it)["player"]["tally"].update(learned=10**8)), "checksum"),
        (
            resaved(lambda it: it["options"]["learner"].update(name="gone")),
            "needs the learner gone",
        ),
        (resaved(lambda it: model_in(it)["player"].update(dim=25)), "shape"),
        (resaved(lambda it: model_in(it)["player"].update(dim=10**8)), "outgrows"),
        (resaved(lambda it: it.pop("schema")), "damaged"),
    ],
)
def test_an_unusable_state_file_names_the_cause(saved, spoil, message):
    spoil(saved)
    with pytest.raises(olframe.InputError, match=message):
        olframe.load(saved)


def test_packing_a_state_again_is_no_damage(saved):
    before = olframe.load(saved).predict(X)
    rewritten(lambda document: None)(saved)
    np.testing.assert_array_equal(olframe.load(saved).predict(X), before)


@pytest.mark.parametrize(
    "name",
    [
        "model, auto on wide rows",
        "saboa on features",
        "rda on features",
        "job, blocks",
        "job, categories",
    ],
)
def test_no_count_and_no_short_array_can_crash_a_run(name, tmp_path):
    """Each is refused, or is harmless. The checksum is right, as it is in a format without one."""
    (path := tmp_path / "state.olf").write_bytes(FILES[f"{name}.olf"])
    with read_document(path) as document:
        found = [
            it
            for it in leaves(document)
            if it[0][:2] in (("series", 0), ("job", "ledgers")) or it[0][0] == "panel"
        ]
    for place, value in found:
        if isinstance(value, np.ndarray) and len(value):
            spoilt = [
                value[:-1],
                *([value + 100] if value.dtype.kind in "iu" and "state" in place else []),
            ]
        else:
            spoilt = [10**8] if type(value) is int else []
        for other in spoilt:
            replace(document, place, other)
            write_document(path, document)
            replace(document, place, value)
            try:
                Job.load(path, None, {})
                model = olframe.load(path)
            except olframe.InputError as refusal:
                assert "damaged" in str(refusal)  # noqa: PT017
                continue
            assert (
                not isinstance(other, np.ndarray) or other.shape == value.shape or "state" in place
            ), place
            if isinstance(model, olframe.Model):
                assert len(model.partial_fit(X[:, : len(model.coefficients)], Y).coefficients)


def test_a_renamed_field_keeps_its_stored_name(monkeypatch):
    player = olframe.learn(X, Y, "adagrad").player
    monkeypatch.setattr(AdaGradState, "stored_as", {"theta": "point"})
    saved = export_player(player)
    assert "point" in saved["state"]
    assert "theta" not in saved["state"]
    np.testing.assert_array_equal(
        import_player(player.learner, player.game, saved).iterate(), player.iterate()
    )


@pytest.mark.parametrize(
    "id", [uuid.UUID(int=7), b"\xff", date(2024, 1, 31), ("a", (1, uuid.UUID(int=1))), np.int64(3)]
)
def test_ids_of_every_usual_kind_are_saved(id, tmp_path):
    model = olframe.Model()
    model.predict_one({"a": 1.0, "town": "Bern"}, id=id)
    model.save(tmp_path / "state.olf")
    for twin in (olframe.load(tmp_path / "state.olf"), pickle.loads(pickle.dumps(model))):
        twin.learn_one(id=id, y=2.0)
        assert list(twin.named_coefficients) == ["a", "town=Bern"]


def test_a_hundred_thousand_waiting_rows_take_a_few_megabytes(tmp_path):
    model, random = olframe.Model(), np.random.default_rng(0)
    rows = [{"a": a, "b": b} for a, b in random.normal(50, 20, (100_000, 2)).round(1).tolist()]
    for row in rows[:200]:
        model.learn_one(row, row["a"] + random.normal())
    ids = [uuid.UUID(bytes=random.bytes(16)) for _ in rows]
    for id, row in zip(ids, rows, strict=True):
        model.predict_one(row, id=id)
    model.save(path := tmp_path / "state.olf")
    assert path.stat().st_size < 5e6
    twin = olframe.load(path)
    for each in (model, twin):
        for t in (5, 99_999, 0):
            each.learn_one(id=ids[t], y=rows[t]["a"])
    assert twin.named_coefficients == model.named_coefficients
    assert twin.mean_loss == model.mean_loss
