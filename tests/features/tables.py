import numpy as np
import pandas as pd

WORDS = ["great", "Awful", "the", "flat", "was", "très", "quiet", "loud", "and", "£5", "not"]


def shop(rows=400, seed=0, gaps=0.05):
    """Every kind of column, with gaps, and a label that bends and has pairs in it."""
    random = np.random.default_rng(seed)
    when = pd.date_range("2024-02-20", periods=rows, freq="150min")
    price, size = random.uniform(0, 4, rows).round(2), random.lognormal(size=rows).round(2)
    town, item = random.integers(4, size=rows), random.integers(6, size=rows)
    reviews = [" ".join(random.choice(WORDS, random.integers(5, 9))) + "!" for _ in range(rows)]
    frame = pd.DataFrame(
        {
            "price": price,
            "town": np.array(["Bern", "Zürich", "a=b", "New York City"])[town],
            "size": size,
            "item": [f"i{it}" for it in item],
            "review": reviews,
            "when": when.strftime("%Y-%m-%d %H:%M"),
        }
    )
    y = 2 * np.abs(price - 2) + random.normal(size=(4, 6))[town, item] + (when.hour > 12)
    y += frame["review"].str.contains("great") + random.normal(0, 0.2, rows)
    return frame.mask(random.random(frame.shape) < gaps), y.to_numpy()


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
