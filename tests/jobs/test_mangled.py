import math
import random
from pathlib import Path

import pytest

from tests.jobs.tables import FIT, MIX

TABLE = b't,s,y,a,b\n2024-01-01,n,1.5,2,"3"\n2024-01-02,n,,1e-3,4\n2024-01-03,w,2,NA,5\n'
PAIRS = b"1 1:0.5 3:2 # note\n-1 qid:2 2:1e-3\n1 0:1\n"
JUNK = [*(bytes([byte]) for byte in b',;\t "\n\r:#-.e09\0\xff'), b"", b"inf", b"1e99", "é".encode()]


@pytest.mark.parametrize(
    ("command", "clean"),
    [
        (f"{MIX} --time t --by s", TABLE),
        (f"{FIT} --target y", TABLE),
        (f"{FIT} --loss logistic", PAIRS),
    ],
)
def test_a_mangled_file_gives_a_result_or_one_message(desk, command, clean):
    chance, statuses = random.Random(0), set()
    for _ in range(60):
        content = bytearray(clean)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(content))
            content[at : at + chance.choice([0, 1, 1, 5])] = chance.choice(JUNK)
        Path("data").write_bytes(content)
        status, out, err = desk.call(f"{command} data --predictions -")
        statuses.add(status)
        if status:
            assert (status, err.count("\n")) == (2, 1), content
        else:
            last = out.rstrip("\n").rsplit("\n")[-1].rsplit(",")[-1].strip('"')
            assert not last or math.isfinite(float(last)), content
    assert statuses == {0, 2}
