"""Simulated tables for the features' benchmark and tests."""

import numpy as np
import pandas as pd


def _zipf(random, count, rows):
    popularity = 1 / np.arange(1, count + 1)
    return random.choice(count, rows, p=popularity / popularity.sum())


def clicks(rows, users=300, items=100, seed=0, joint=1.5):
    """Users and items of Zipf popularity. `joint` is the spread of a pair's own effect."""
    random = np.random.default_rng(seed)
    user, item = _zipf(random, users, rows), _zipf(random, items, rows)
    device = random.integers(3, size=rows)
    logits = random.normal(0, 0.5, users)[user] + random.normal(0, 0.5, items)[item]
    logits += random.normal(0, joint, (users, items))[user, item] + 0.3 * device - 2
    ids = {"user": ("u", user), "item": ("i", item), "device": ("d", device)}
    frame = pd.DataFrame({name: np.char.add(at, it.astype(str)) for name, (at, it) in ids.items()})
    return frame, np.where(logits + random.logistic(size=rows) > 0, 1, -1)


def counts(rows, seed=0):
    """Hourly counts, with two rush hours on working days and one broad peak at weekends."""
    random = np.random.default_rng(seed)
    times = pd.date_range("2023-01-02", periods=rows, freq="h")
    hour, weekday = times.hour.to_numpy(), times.day_of_week.to_numpy()

    def peak(at, width):
        return np.exp(-(((hour - at) / width) ** 2))

    warmth = random.normal(15, 6, rows).round(1)
    shape = np.where(weekday < 5, 2.5 * peak(8, 1.5) + 2.2 * peak(17, 2), 1.8 * peak(14, 4))
    rates = np.exp(1 + shape + random.normal(0, 0.15, 7)[weekday] + 0.03 * (warmth - 15))
    return pd.DataFrame({"time": times, "warmth": warmth}), random.poisson(rates)


def messages(rows, seed=0):
    """Texts of 5 to 20 words, whose class shows in 40 of a vocabulary of 2,000."""
    random = np.random.default_rng(seed)
    spam, telling = random.random(rows) < 0.2, random.choice(np.arange(50, 2000), 40, replace=False)
    texts = []
    for is_spam in spam:
        words = _zipf(random, 2000, random.integers(5, 21))
        swapped = random.random(len(words)) < 0.3 * is_spam
        words[swapped] = random.choice(telling, swapped.sum())
        texts.append(" ".join(f"w{word}" for word in words).capitalize() + ".")
    return pd.DataFrame({"message": texts}), np.where(spam, 1, -1)


def linear(rows, width, loss, seed=0, active=None):
    random = np.random.default_rng(seed)
    x, truth = random.normal(size=(rows, width)), random.normal(size=width)
    truth[active or width :] = 0
    scores = 2 * x @ truth / np.linalg.norm(truth)
    if loss == "logistic":
        return x, np.sign(scores + random.logistic(size=rows))
    return x, scores + random.normal(size=rows)
