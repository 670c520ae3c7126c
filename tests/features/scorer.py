"""Scores a row from a frozen model's JSON, as docs/features.md describes it, without olframe."""
# ruff: noqa: E501

import math
import re
from datetime import datetime
from itertools import pairwise, product
from zlib import crc32


# fmt: off
def score(model, row):
    def hashed(amounts, bits, key="#{}".format):
        buckets = [(key(crc32(name.encode()) * 0x9E3779B1 % 2**32 >> 32 - bits), amount) for name, amount in amounts]
        return {bucket: sum(amount for other, amount in buckets if other == bucket) for bucket, _ in buckets}
    x = {name: row.get(name, 0 if kind == "count" else None) for name, kind in model["columns"].items()}
    counts = {name: {x[name]: 1} for name, kind in model["columns"].items() if kind == "category" and x[name] is not None}
    for it in model["derived"]:
        cells, cell = [x[name] for name in it["inputs"]], {} if it["kind"] == "counts" else None
        if None not in cells and it["op"] == "words":
            words = re.findall(it["pattern"], cells[0].lower())
            cell = dict.fromkeys(words + it["pairs"] * [" ".join(pair) for pair in pairwise(words)], 1)
        elif None not in cells and it["op"] == "calendar":
            _, month, _, hour, minute, _, weekday, day, _ = datetime.fromisoformat(cells[0]).timetuple()
            number = {"hour": hour, "time_of_day": hour + minute / 60, "month": month - 1, "day_of_year": day - 1}.get(it["part"], weekday)
            cell = {it["names"][number]: 1} if it["names"] else number
        elif None not in cells:
            scale, named = math.prod(c for c in cells if isinstance(c, int | float)), [{c: 1} if isinstance(c, str) else c for c in cells if isinstance(c, str | dict)]
            cell = {"*".join(names): scale * math.prod(map(dict.get, named, names)) for names in product(*named)} if named else scale
        x[it["name"]] = hashed(cell.items(), it["bits"]) if it.get("bits") else cell
        counts |= {it["name"]: x[it["name"]]} if it["kind"] == "counts" else {}
    buckets = model["hash_bits"] and hashed([(f"{name}={value}", n) for name in counts for value, n in counts[name].items()], model["hash_bits"], int)
    def factor(it):
        value = buckets.get(it["bucket"], 0) if "bucket" in it else counts.get(it["column"], {}).get(it["value"], 0) if "value" in it else x[it["column"]]
        if value is None or "ramp" not in it:
            return it.get("gap", 0) if value is None else value
        low, high = it["ramp"]
        return min(max((value - low) / (high - low), 0), 1) if low != high else 0
    z = [own["intercept"] + sum(term["coefficient"] * math.prod(map(factor, term["factors"])) for term in own["terms"]) for own in model["scores"]]
    links = {"identity": lambda s: s, "exp": math.exp, "logistic": lambda s: 1 / (1 + math.exp(-s)), "softmax": lambda s: 1 / sum(math.exp(o - s) for o in z)}
    return [links[model["link"]](s) for s in z]
