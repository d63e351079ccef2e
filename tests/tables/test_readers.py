"""Text files and workbooks, as people save them, give what the clean file gives."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ckmeans import read_table
from ckmeans._tables import delimited, text

HEADER = ["name", "income", "score", "visits"]
ROWS = [["Zoë", 52300.5, -1.25, 12], ["Lee", 1234567.25, 0.5, 3], ["Ana", 48000, 2.75, 1500], ["Kim", 990.5, -3.5, 22]]
VALUES = [row[1:] for row in ROWS]


def written(separator=",", form=str, header=HEADER, rows=ROWS):
    return "".join(
        separator.join(cell if isinstance(cell, str) else form(cell) for cell in row) + "\n" for row in [header, *rows]
    )


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate(str.maketrans({",": thousands, ".": decimal}))


CLEAN = written()
FIRST, BODY = CLEAN.split("\n", 1)
FORMS = {
    "semicolons": written(";"),
    "tabs": written("\t"),
    "bars": written("|"),
    "spaces": written("   "),
    "tabs that line up": written("\t").replace("Lee\t", "Lee\t\t"),
    "spaces around cells": written(" , "),
    "spaces before quotes": written(", ", lambda value: f'"{value}"'),
    "decimal commas": written(";", grouped("", ",")),
    "decimal commas in quotes": written(",", lambda value: f'"{grouped("", ",")(value)}"'),
    "decimal commas and spaces": written(" ", grouped("", ",")),
    "thousands commas": written(",", lambda value: f'"{value:,}"'),
    "thousands points": written(";", grouped(".", ",")),
    "thousands spaces": written(";", grouped("\u202f", ",")),
    "thousands apostrophes": written(";", grouped("'", ".")),
    "exponents": written(",", "{:.10E}".format),
    "money": written(";", lambda value: f"(${-value:,})" if value < 0 else f"${value:,}"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "title": "Sales, by person\n\n" + CLEAN,
    "padded title": "Sales 2024,,,\n,,,\n" + CLEAN,
    "export details": "Rows,4,,\nBy,Ann,,\n\n" + CLEAN,
    "comments": '# a 5" disk, from, the, lab\n% more\n' + CLEAN.replace("\nAna", "\n# checked\nAna"),
    "commented header": "# " + written(" "),
    "separator line": "sep=;\n" + written(";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": ",money,marks,\n" + CLEAN,
    "units": f"{FIRST}\n,(EUR),(points),(per year)\n{BODY}",
    "units that look missing": f"{FIRST}\n,-,-,-\n{BODY}",
    "empty rows": "\n" + CLEAN.replace("\nLee", "\n,,,\n  \nLee") + "\n\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "separator after each row": f"{FIRST}\n" + BODY.replace("\n", ",\n"),
    "total": CLEAN + "Total,1335858.25,-1.5,1537\n",
    "average": CLEAN + "Average,333964.56,-0.38,384\n",
    "footnote": CLEAN + "\nSource: our shops\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "big-endian": b"\xfe\xff" + CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return write_and_read


def assert_clean(table):
    assert (table.values.tolist(), table.columns) == (VALUES, HEADER[1:])
    assert table.other == {"name": [row[0] for row in ROWS]}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize(
    "content, columns, values",
    [
        ("1.5,2\n3,4\n", ["column 1", "column 2"], [[1.5, 2], [3, 4]]),
        ("5,1;3,5\n4,9;3,0\n", ["column 1", "column 2"], [[5.1, 3.5], [4.9, 3]]),
        ("Results\n\n1 2\n3 5\n", ["column 1", "column 2"], [[1, 2], [3, 5]]),
        ("1,2,3\n4,5,6\n7,8,9\n", ["column 1", "column 2", "column 3"], [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("0.1,0.2,0.3\n0.5,0.1,0.7\n", ["column 1", "column 2", "column 3"], [[0.1, 0.2, 0.3], [0.5, 0.1, 0.7]]),
        ("a,?,?\nb,1,2\nc,3,5\n", ["column 2", "column 3"], [[np.nan, np.nan], [1, 2], [3, 5]]),
        ("height in cm\n170\n182.5\n", ["height in cm"], [[170], [182.5]]),
        ("x\n1,5\n2\n3,25\n", ["x"], [[1.5], [2], [3.25]]),
        ('x\n"1,200"\n12\n', ["x"], [[1200], [12]]),
        ("land,2019,2020\nA,5,7\nB,9,8\n", ["2019", "2020"], [[5, 7], [9, 8]]),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.9,0.3\n", ["0", "1", "2"], [[0.5, 0.1, 0.7], [0.2, 0.9, 0.3]]),
        ('"x" "y"\n"a" 1 2\n"b" 3 5\n', ["x", "y"], [[1, 2], [3, 5]]),
        ("x,x,\n1,2,4\n", ["x", "x (2)", "column 3"], [[1, 2, 4]]),
        ("x,y\nNA,n/a\n1,\n?,2\n", ["x", "y"], [[np.nan, np.nan], [1, np.nan], [np.nan, 2]]),
        ("x;y\n1.234;0,5\n12.000;1,5\n", ["x", "y"], [[1234, 0.5], [12000, 1.5]]),
        ('x,y\n"1,234",12%\n5,50%\n', ["x", "y"], [[1234, 0.12], [5, 0.5]]),
        ('tags,x\n"a;b",1\nc;d,2\n"e\n;f",4\n', ["x"], [[1], [2], [4]]),
        ("room\tx\nRoom 12\t3\nRoom 14\t5\n", ["x"], [[3], [5]]),
        ("zip,day,x\n01234,31.01.2024,1\n90210,01.02.2024,3\n", ["x"], [[1], [3]]),
        ("firm,x,y\nBP,1,2\nEni,3,4\nTotal,9,9\n", ["x", "y"], [[1, 2], [3, 4], [9, 9]]),
    ],
)
def test_which_cells_are_the_data(read, content, columns, values):
    table = read(content)
    assert table.columns == columns
    np.testing.assert_array_equal(table.values, values)


def test_options(read):
    table = read(CLEAN, columns=["VISITS", " Income"], exclude="score")
    assert (table.columns, table.values[0].tolist(), list(table.other)) == (
        ["visits", "income"],
        [12, 52300.5],
        ["name", "score"],
    )
    assert read("x;y\n1,234;1\n", decimal=",").values.tolist() == [[1.234, 1]]
    assert read("x;y\n1,234;1\n", decimal=".").values.tolist() == [[1234, 1]]
    assert read("x\n1,5\n2,5\n", decimal=",").values.tolist() == [[1.5], [2.5]]
    with pytest.raises(ValueError, match='no column "incme"; did you mean "income"'):
        read(CLEAN, columns=["incme"])
    with pytest.raises(ValueError, match='line 2 has "Zoë" in column "name"'):
        read(CLEAN, columns=["name"])


@pytest.mark.parametrize(
    "content, message",
    [
        (CLEAN.replace("0.5,3", "about 5,3"), 'line 3 has "about 5" in column "score"'),
        (CLEAN.replace("-1.25", "#DIV/0!"), 'line 2 has "#DIV/0!" in column "score"'),
        ("x\noops\n1\n2\n3\n", 'line 2 has "oops"'),
        ("oops,2.5,3.5\n1,2,3\n4,5,7\n2,5,7\n", 'line 1 has "oops"'),
        (CLEAN.replace("2.75", "1_000"), 'line 4 has "1_000"'),
        (CLEAN.replace("2.75", "10\u00b2"), 'line 4 has "10\u00b2"'),
        (CLEAN.replace("2.75", "inf"), "line 4 .* infinite"),
        (CLEAN + CLEAN, 'line 6 has "income"'),
        ("x;y\n1,234;1\n5,678;2\n", 'the mark in "1,234" could be a decimal mark or a thousands separator'),
        ("x\n1,5\n2,5\n", "could be one number or 2 columns"),
        (CLEAN[:-8], "line 5 has 3 cells where the table has 4; it may be cut off"),
        (CLEAN.replace("Lee", "Lee, Bo"), "line 3 has 5 cells where the table has 4"),
        (CLEAN.replace(",3\n", ',"3\n'), "a quote on line 3 is never closed"),
        (CLEAN.replace("Lee", "e" * 200_000), "line 3 has a cell of more than 131,072"),
        ("1," * 100_001 + "1", "100,002 columns, and the limit is 100,000"),
        ("1" * 20_000_000, "a line of more than"),
        ("a,b\nc,d\n", "no column of numbers"),
        (FIRST, "no rows of data"),
        ("", "it is empty"),
        (" \n\n", "it is empty"),
        (np.random.default_rng(0).bytes(3000), "binary data"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
        (b"PK\3\4 and no more", "not an xlsx workbook"),
        (b"PAR1\x15\x04", "Parquet file that is cut off"),
        (b"\x93NUMPY\1\0", "NumPy file that is cut off"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_what_cannot_be_read_gets_one_line(read, content, message):
    with pytest.raises(ValueError, match=rf"^\S*table.csv: .*{message}[^\n]*$"):
        read(content)


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a few thousand rows take the way of a large file."""
    monkeypatch.setattr(text, "FIRST_BLOCK", 2000)
    for module in (text, delimited):
        monkeypatch.setattr(module, "BLOCK", 3000)


@pytest.mark.parametrize("separator, decimal", [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_a_large_file(read, small_blocks, separator, decimal, encoding, end):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=list("abc"))
    frame.loc[::700, "b"] = frame.loc[:500, "c"] = np.nan
    frame["who"] = ["é" if row % 400 else 'a "long",\nname' for row in range(len(frame))]
    frame["late"] = ["?"] * 2999 + ["note"]
    options = {"sep": separator, "decimal": decimal, "lineterminator": end, "na_rep": "NA", "index": False}
    table = read(frame.to_csv(**options).encode(encoding))
    np.testing.assert_array_equal(table.values, frame[list("abc")])
    assert table.other == {name: frame[name].tolist() for name in ("who", "late")}


def test_odd_lines_deep_in_a_large_file(read, small_blocks):
    lines = ["x,y"] + [f"{row}.5,{row % 7}" for row in range(3000)]
    expected = read("\n".join(lines)).values
    lines[1001], lines[2000] = '"1,000.5",6', lines[2000] + "\n,\n# note"
    np.testing.assert_array_equal(read("\n".join(lines)).values, expected)
    lines[2500] = "2499.5,six"
    with pytest.raises(ValueError, match='line 2503 has "six" in column "y"'):
        read("\n".join(lines))


def workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": [HEADER, *ROWS]},
        {"Data": [["Sales"], [], *([None, *row] for row in [HEADER, *ROWS[:2], [], *ROWS[2:]])]},
        {"Data": [HEADER, *([str(cell) for cell in row] for row in ROWS)]},
        {"Data": [HEADER, *ROWS, ["Total", 1335858.25]]},
        {"Empty": [], "Notes": [["Made in", 2024]], "Data": [HEADER, *ROWS]},
    ],
)
def test_workbooks(read, sheets):
    assert_clean(read(workbook(sheets), "table.xlsx"))


def test_sheets_dates_and_errors_in_a_workbook(read):
    content = workbook({"One": [HEADER, *ROWS], "Two": [["day", "x"], [datetime.date(2024, 1, 31), 5]]})
    assert read(content, sheet="TWO").other == read(content, sheet=2).other == {"day": ["2024-01-31"]}
    with pytest.raises(ValueError, match='no sheet "Three"'):
        read(content, sheet="Three")
    with pytest.raises(ValueError, match='row 7 has "oops" in column "income"'):
        read(workbook({"Data": [[], HEADER, *ROWS, ["Al", "oops", 1, 2]]}))
    with pytest.raises(ValueError, match='row 6 has "#DIV/0!"'):
        read(workbook({"Data": [HEADER, *ROWS, ["Al", "#DIV/0!", 1, 2]]}))
    with pytest.raises(ValueError, match="cut off"):
        read(content[:-300])


def test_workbooks_past_the_limits(read, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    with pytest.raises(ValueError, match="out to column XFD and row 1,048,576"):
        read(file.getvalue())
    monkeypatch.setattr("ckmeans._tables.workbook.MAX_UNPACKED", 10**6)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 10**6)
    with pytest.raises(ValueError, match="unpacks to"):
        read(file.getvalue())


def test_parquet_and_npy(tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.to_parquet(tmp_path / "table.parquet")
    assert_clean(read_table(tmp_path / "table.parquet"))
    np.save(tmp_path / "fields.npy", frame.to_records(index=False, column_dtypes={"name": "U3"}))
    assert_clean(read_table(tmp_path / "fields.npy"))
    for array in (np.array(VALUES, ">f8", order="F"), np.arange(5, dtype=np.uint8)):
        np.save(tmp_path / "table.npy", array)
        np.testing.assert_array_equal(read_table(tmp_path / "table.npy").values, array.reshape(len(array), -1))
    for array, message in [(np.array([[None]]), "not numbers"), (np.array([1, np.inf]), "row 2 .* infinite")]:
        np.save(tmp_path / "table.npy", array)
        with pytest.raises(ValueError, match=message):
            read_table(tmp_path / "table.npy")
