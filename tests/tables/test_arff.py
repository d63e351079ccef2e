"""ARFF, as Weka writes it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ckmeans import read_table
from ckmeans._tables import open_table
from tests.fuzz_arff import SAMPLE, try_bytes


def test_every_feature(tmp_path):
    (tmp_path / "sample.arff").write_text(SAMPLE, "utf-8")
    table = read_table(tmp_path / "sample.arff")
    assert table.columns == ["body mass", "count"]
    np.testing.assert_array_equal(table.values, [[1.5, 2], [np.nan, -3], [0, 7], [4, 0], [0, 0]])
    assert table.other == {
        "kind": ["big one", "1", "1", "big one", "1"],
        "note": ["it's 50% {ok}", "?", "a\nb", "", ""],
        "seen": ["2024-01-31 10:00", "", "", "", ""],
    }
    with open_table(tmp_path / "sample.arff", None, None) as source:
        source.numbers([0])
        assert source.weights.tolist() == [1, 2.5, 1, 3, 1]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("@DATA", "", "line 11 starts with"),
        ("1.5,2", "1.5", "line 11 has 4 values for 5 attributes"),
        ("1.5,2", "heavy,2", 'line 11 has "heavy" in column "body mass"'),
        ("?,-3,1", "?,-3,2", 'line 12 has "2", not a value of "kind"'),
        ("{2.5}", "{-1}", 'line 12 has the weight "-1"'),
        ("{1 7,", "{9 7,", 'line 13 has the index "9"'),
        ("{}", "{0 1", "line 15 is not a whole sparse row"),
        ("10:00'", "10:00", "a quote on line 11 is never closed"),
        ("INTEGER", "relational", "the attribute on line 5 needs the type"),
    ],
)
def test_errors_name_the_line(tmp_path, old, new, message):
    (tmp_path / "sample.arff").write_text(SAMPLE.replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / "sample.arff")


@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 9), st.text("{}'\"%,?\\ \n0a@", max_size=3))))
def test_a_damaged_file_is_read_or_refused(edits):
    text = SAMPLE
    for start, length, new in edits:
        text = text[:start] + new + text[start + length :]
    assert try_bytes(text.encode()) in ("read", "refused")
