"""A seed gives the same bits on every platform, and in every release unless the changelog says otherwise."""

from tests.fingerprints import differences


def test_seeded_fits_give_the_recorded_bits(simd):
    assert differences() == []
