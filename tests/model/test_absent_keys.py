"""A key that a dictionary lacks is a gap or a 0, by what the earlier rows showed."""

import pickle

import numpy as np
import pytest

import olframe

ROWS = 1000


def flats(random):
    """Rooms and prices alone would pass for counts and amounts."""
    area, age = random.normal(70, 15, ROWS).round(), random.integers(30, 80, ROWS)
    rooms, floor = random.integers(1, 6, ROWS), random.integers(0, 4, ROWS)
    return np.column_stack([area, age, rooms, floor, random.lognormal(10, 1, ROWS)])


def words(random):
    return random.poisson(3 / np.arange(1, 301), (ROWS, 300)).astype(float)


def tf_idf(random):
    counts = words(random)
    return counts * (1 + np.log(ROWS / (1 + np.count_nonzero(counts, axis=0))))


def with_gaps(x, random):
    return np.where(random.random(x.shape) < 0.4, np.nan, x)


TABLES = {
    "far from 0": lambda it: with_gaps(it.normal(50, 5, (ROWS, 6)), it),
    "signed": lambda it: with_gaps(it.normal(1, 1, (ROWS, 6)), it),
    "flats": lambda it: with_gaps(flats(it), it),
    "a measurement among words": lambda it: np.c_[
        with_gaps(it.normal(50, 5, (ROWS, 1)), it), words(it)
    ],
    "one-hot keys in a table": lambda it: np.c_[
        it.normal(3, 1, (ROWS, 6)), np.eye(2)[it.integers(0, 2, ROWS)]
    ],
    "few counts": lambda it: it.poisson(0.6, (ROWS, 12)).astype(float),
    "amounts": lambda it: it.lognormal(3, 1, (ROWS, 6)) * (it.random((ROWS, 6)) < 0.4),
    "tf-idf": tf_idf,
}


def dictionaries(name):
    """Without the gaps and the zeros. The flats have their zeros written."""
    x = TABLES[name](np.random.default_rng(0))
    absent = np.isnan(x) | ((x == 0) & (name != "flats"))
    rows = [
        {f"k{j}": float(row[j]) for j in np.flatnonzero(~out)}
        for row, out in zip(x, absent, strict=True)
    ]
    return rows, np.nan_to_num(x).sum(axis=1), {f"k{j}" for j in np.isnan(x).nonzero()[1]}


@pytest.mark.parametrize("name", TABLES)
def test_only_the_keys_with_gaps_are_missing(name):
    rows, labels, with_gaps = dictionaries(name)
    model = olframe.Model("adagrad")
    for row, label in zip(rows, labels, strict=True):
        model.learn_one(row, label)
    steady = set.intersection(*map(set, rows))
    assert set(model.schema.gaps((), 0)) - steady == with_gaps


def test_absent_measurements_cost_little_more_than_those_written_as_none():
    random = np.random.default_rng(1)
    x = random.normal(50, 5, (ROWS, 6))
    absent, written = olframe.Model(), olframe.Model()
    for row, label in zip(with_gaps(x, random).tolist(), x @ random.normal(size=6), strict=True):
        absent.learn_one({f"k{j}": it for j, it in enumerate(row) if it == it}, label)
        written.learn_one({f"k{j}": it for j, it in enumerate(row)}, label)
    assert absent.recent_loss < 1.1 * written.recent_loss


@pytest.mark.parametrize("whole", [0, 30])
def test_a_model_resumes_exactly_while_its_keys_are_judged(whole):
    """Whole rows take a shorter way, which a model that was just opened does not."""
    rows, labels, _ = dictionaries("signed")
    rows = [{f"k{j}": t + j / 3 for j in range(6)} for t in range(whole)] + rows[:30]
    steady, resumed = olframe.Model("adagrad"), olframe.Model("adagrad")
    for row, label in zip(rows, labels, strict=False):
        resumed = pickle.loads(pickle.dumps(resumed))
        assert resumed.predict_one(row) == steady.predict_one(row)
        steady.learn_one(row, label)
        resumed.learn_one(row, label)
        assert resumed.schema.keys == steady.schema.keys
