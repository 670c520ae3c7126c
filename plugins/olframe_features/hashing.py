"""Names folded into a bounded number of buckets."""

import zlib
from collections.abc import Mapping

MOST_BITS = 26


def hashed(amounts: Mapping[str, float], bits: int | None) -> dict[str, float]:
    """Each name becomes `#bucket`, and the amounts in one bucket add up."""
    if bits is None:
        return dict(amounts)
    buckets: dict[str, float] = {}
    for name, amount in amounts.items():
        # A checksum is linear, so that similar IDs would collide in runs: multiply to mix it.
        bucket = f"#{zlib.crc32(name.encode()) * 0x9E3779B1 % 2**32 >> (32 - bits)}"
        buckets[bucket] = buckets.get(bucket, 0.0) + amount
    return buckets
