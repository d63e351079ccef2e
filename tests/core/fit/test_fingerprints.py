"""A seed gives the same bits on every platform, and in every release unless the changelog says otherwise."""

import json

from tests import fingerprints
from tests.fingerprints import differences


def test_seeded_fits_give_the_recorded_bits(simd):
    assert differences() == []


def test_a_fit_that_either_side_lacks_is_a_difference(monkeypatch):
    found = json.loads(fingerprints.RECORD.read_text())
    dropped = found.popitem()[0]
    monkeypatch.setattr(fingerprints, "fingerprints", lambda: found | {"unrecorded": "0"})
    assert differences() == [dropped, "unrecorded"]
