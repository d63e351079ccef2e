"""The ckmeans command."""

import csv
import datetime
import io
import json
import os
import signal
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import ckmeans
from ckmeans._cli import main
from tests.support import ROOT, blobs, iris, posix

IRIS = str(ROOT / "examples" / "iris.csv")
SHOPS = """\
id,zip,card,note,opened,sales,visits,class
1,01234,12345678901234567890,=1+1,2021-03-04,1.50,2,0
2,00501,12345678901234567891,"a, ""b""
c",2020-11-30,2.50,1,0
3,90210,12345678901234567892, spaced ,2019-01-15,,4,1
4,10001,12345678901234567893,é,2022-07-01,20,30,1
5,60601,12345678901234567894,http://x.test,2023-02-28,21,31,1
"""
COMMAND = [sys.executable, "-m", "ckmeans"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shops.csv").write_text(SHOPS, "utf-8")

    def call(line, status=0):
        assert main([IRIS if word == "IRIS" else word for word in line.split()]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        if status:
            assert (out, err.count("\n"), err[:9]) == ("", 1, "ckmeans: ")
        return err if status else json.loads(out) if "--json" in line else out

    return call


def rows_of(path, **options):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **options))


def test_the_report_on_iris(run):
    assert run("fit IRIS -k 3").splitlines() == [
        "Columns used: sepal_length, sepal_width, petal_length, petal_width",
        "Left out: class (the class)",
        "Rows: 150",
        "",
        "cluster  rows  sepal_length  sepal_width  petal_length  petal_width",
        "      0    50         5.006        3.428         1.462        0.246",
        "      1    62         5.902        2.748         4.394        1.434",
        "      2    38         6.850        3.074         5.742        2.071",
        "",
        "Inertia 78.8514 after 1 iteration.",
    ]
    assert run("fit IRIS -k 3 -q") == ""


@pytest.mark.parametrize(
    "options, model",
    [
        ("--standardize --seed 4", ckmeans.KMeans(3, standardize=True, random_state=4)),
        ("--standardize-range --effort best", ckmeans.KMeans(3, standardize="range", effort="best", random_state=0)),
        (
            "--metric manhattan --center mean --init random --max-iter 2 --threads 1",
            ckmeans.KMeans(3, metric="manhattan", center="mean", init="random", max_iter=2, random_state=0),
        ),
        ("--online --init bounds", ckmeans.OnlineKMeans(3, init="bounds", random_state=0)),
        ("--metric cosine --size-max 50", ckmeans.BalancedKMeans(3, metric="cosine", size_max=50, random_state=0)),
    ],
)
def test_options_reach_the_estimator(run, options, model):
    found = run(f"fit IRIS -k 3 --json -o out.csv {options}")
    model.fit(iris())
    assert (found["centers"], found["inertia"]) == (model.cluster_centers_.tolist(), model.inertia_)
    copy = pd.read_csv("out.csv")
    np.testing.assert_array_equal(copy["cluster"], model.labels_)
    np.testing.assert_allclose(
        copy["distance"], model.transform(iris())[np.arange(150), model.labels_], rtol=0, atol=1e-15
    )


def test_the_columns_that_are_left_out(run):
    found = run("fit shops.csv -k 2 --json")
    assert (found["columns"], found["n_rows"], found["n_skipped"]) == (["sales", "visits"], 4, 1)
    reasons = {"id": "numbers the rows", "zip": "codes", "card": "codes", "note": "text", "opened": "dates"}
    assert found["left_out"] == reasons | {"class": "the class"}
    assert run("fit shops.csv -k 2 --json --columns CLASS,Id")["columns"] == ["class", "id"]
    assert run("fit shops.csv -k 2 --json --exclude Sales")["n_rows"] == 5


def test_the_copy_keeps_every_cell_and_every_column(run):
    run("fit shops.csv -k 2 -o once.csv")
    assert run("fit once.csv -k 2 -o twice.csv --json")["columns"] == ["sales", "visits"]
    twice = rows_of("twice.csv")
    assert [row[:-4] for row in twice] == rows_of("shops.csv")
    assert twice[0][-4:] == ["cluster", "distance", "cluster_2", "distance_2"]
    assert [row[-2] for row in twice[1:]] == ["0", "0", "", "1", "1"]


def test_a_copy_keeps_the_dialect(run, tmp_path):
    (tmp_path / "de.csv").write_bytes("Größe;x\r\n1,5;0\r\n2,5;0\r\n9,0;0\r\n".encode("cp1252"))
    run("fit de.csv -k 2 -o out.csv")
    expected = "Größe;x;cluster;distance\r\n1,5;0;0;0,5\r\n2,5;0;0;0,5\r\n9,0;0;1;0,0\r\n"
    assert (tmp_path / "out.csv").read_bytes() == expected.encode("cp1252")


def test_a_total_stays_in_the_copy_without_a_cluster(run, tmp_path):
    (tmp_path / "sums.csv").write_text("x,y,w\n1,5,1\n2,4,1\n9,1,2\nTotal,10,4\n")
    assert "the last row is a total" in run("fit sums.csv -k 2 --weight w -o out.csv")
    assert rows_of("out.csv")[-1] == ["Total", "10", "4", "", ""]


def test_text_that_looks_like_markup_is_copied_to_a_workbook(run):
    texts = ["<r>a & b</r>", "<r><t>x</t></r>", "<r></r>", "{=1}", "&amp;"]
    pd.DataFrame({"note": texts, "x": [1.5, 2, 4, 8, 9]}).to_csv("notes.csv", index=False)
    run("fit notes.csv -k 2 -o out.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active["A"]] == ["note", *texts]


def test_text_stays_text_in_a_workbook(run):
    run("fit shops.csv -k 2 -o out.xlsx")
    first = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value for cell in first[:9]] == [
        1,
        "01234",
        "12345678901234567890",
        "=1+1",
        "2021-03-04",
        1.5,
        2,
        0,
        0,
    ]
    assert first[3].data_type == "s"

    book = openpyxl.Workbook()
    for row in [["day", "ok", "x"], [datetime.datetime(2024, 1, 31, 9, 30), True, 0.1], [None, False, 7]]:
        book.active.append(row)
    book.save("typed.xlsx")
    run("fit typed.xlsx -k 2 -o out.xlsx")
    assert [row[:3] for row in openpyxl.load_workbook("out.xlsx").active.values] == list(book.active.values)


@pytest.mark.parametrize("ending", ["tsv", "CSV.gz", "xlsx", "parquet", "arff"])
def test_every_format_can_be_read_back_and_copied(run, ending):
    first = run(f"fit shops.csv -k 2 -o one.{ending} --json")
    for again in (ending, "csv"):
        assert run(f"fit one.{ending} -k 2 -o two.{again} --json")["centers"] == first["centers"]
        table = ckmeans.read_table(f"two.{again}", columns=["cluster_2"])
        np.testing.assert_array_equal(table.values[:, 0], [0, 0, np.nan, 1, 1])
        for name in ("zip", "card", "note"):
            assert table.other[name] == ckmeans.read_table("shops.csv").other[name]


def test_npy_in_and_out(run):
    np.save("rows.npy", iris())
    run("fit rows.npy -k 3 -o out.npy --model model.npz")
    np.testing.assert_array_equal(np.load("out.npy")[:, :4], iris())
    labels = pd.read_csv(io.StringIO(run("predict model.npz IRIS")))["cluster"]
    np.testing.assert_array_equal(labels, np.load("out.npy")[:, 4])


def test_predict_uses_the_models_columns_scale_and_fill(run, tmp_path):
    run("fit shops.csv -k 2 --standardize --missing mean --model filled.npz -o fitted.csv")
    assert list(csv.reader(io.StringIO(run("predict filled.npz shops.csv")))) == rows_of("fitted.csv")
    assert ckmeans.load("filled.npz").fill_.tolist() == [11.25, 13.6]
    run("fit shops.csv -k 2 --model plain.npz")
    (tmp_path / "new.csv").write_text("VISITS;extra;Sales\n30,5;x;20,5\n1;y;\n")
    assert run("predict plain.npz new.csv").splitlines()[1:] == ["30,5;x;20,5;1;0,0", "1;y;;;"]
    assert 'no column "sales"' in run("predict plain.npz IRIS", 1)


def test_a_known_class(run):
    found = run("fit IRIS -k 3 --label CLASS --json -o out.csv")
    copy = pd.read_csv("out.csv")
    assert found["adjusted_rand_index"] == pytest.approx(adjusted_rand_score(copy["class"], copy["cluster"]))
    assert "versicolor          0         48          2" in run("fit IRIS -k 3 --label class")


def test_weights_from_a_column_and_from_arff(run, tmp_path):
    (tmp_path / "w.csv").write_text("x,w\n0,3\n4,1\n50,1\n7,\n")
    (tmp_path / "w.arff").write_text("@relation w\n@attribute x real\n@data\n0,{3}\n4\n50\n")
    for arguments in ("w.csv --weight w -k 2", "w.arff -k 2..2 -o copy.arff", "copy.arff -k 2"):
        assert run(f"fit {arguments} --json")["centers"] == [[1], [50]]


def test_groups(run, tmp_path):
    (tmp_path / "g.csv").write_text("g,x\na,1\nb,5\na,2\nc,7\nb,9\na,10\n,3\nb,5.5\n")
    for verbose in ("", "-v"):
        report = run(f"fit g.csv -k 2 --by G -o out.csv --plot out.png {verbose}")
        assert "g = c: too few rows for 2 clusters (1)" in report
        assert [row[2] for row in rows_of("out.csv")[1:]] == ["0", "0", "0", "", "1", "1", "", "0"]
    assert [each.get("sizes") for each in run("fit g.csv -k 2 --by g --json")["groups"]] == [[2, 1], [2, 1], None]


def test_a_range_of_k(run, tmp_path):
    np.savetxt("blobs.txt", blobs(400, 9, 4, spread=20))
    found = run("fit blobs.txt -k auto --json --plot out.svg")
    assert (found["k"], found["has_structure"], found["scores"]["k"]) == (4, True, list(range(2, 11)))
    assert "Silhouette" in (tmp_path / "out.svg").read_text("utf-8")


def test_verbose_and_the_hint(run, tmp_path):
    (tmp_path / "t.csv").write_text("income,age\n1000,30\n,\n1100,60\n,1\n9000,31\n")
    report = run("fit t.csv -k 2 --init random -v")
    assert all(part in report for part in ("Iteration 2:", 'Hint: "income" has 99.9%', ": 1 2\n", ": 4\n"))
    assert "Hint" not in run("fit t.csv -k 2 --standardize")


def test_a_name_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "t.csv").write_text("\x1b[2Jlong enough name,y\n1,2\n3,5\n")
    assert "\x1b" not in run("fit t.csv -k 2")


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("fit shops.csv", 2, "required: -k"),
        ("fit shops.csv -k 5..2", 2, "needs a number such as 3"),
        ("fit shops.csv -k 9", 1, "too few rows for 9 clusters (4)"),
        ("fit none.csv -k 2", 1, "none.csv: No such file"),
        ("fit shops.csv -k 2 -o ./shops.csv", 2, "would overwrite the input"),
        ("fit shops.csv -k 2 --model shops.csv", 2, "would overwrite the input"),
        ("fit shops.csv -k 2 --model a.csv -o a.csv", 2, "would overwrite another output"),
        ("fit shops.csv -k 2 -o no/out.csv", 2, "its folder does not exist"),
        ("fit shops.csv -k 2 -o out.doc", 1, "cannot tell the format"),
        ("fit shops.csv -k 2 -o out.npy", 1, "columns of text"),
        ("fit shops.csv -k 2 --missing error", 1, 'line 5 has no value for "sales"'),
        ("fit shops.csv -k 2 --size-min 3", 1, "2 x 3 = 6 rows"),
        ("fit shops.csv -k auto --online", 2, "a range of k cannot be used with --online"),
        ("predict shops.csv shops.csv", 1, "not a ckmeans model"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(run, tmp_path, line, status, message):
    assert message in run(line, status)
    assert (os.listdir(), (tmp_path / "shops.csv").read_text("utf-8")) == (["shops.csv"], SHOPS)


def test_mostly_missing_rows_name_the_columns_and_the_ways_out(run, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,\n2,\n4,\n8,1\n9,5\n")
    assert '3 of 5 rows have a missing cell, most often in "y"; leave columns out' in run("fit t.csv -k 2", 1)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert '"ckmeans-native[plot]"' in run("fit IRIS -k 3 --plot out.png", 1)


def test_stdin_to_stdout_in_an_ascii_locale():
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = [*COMMAND, "fit", "-", "-k", "2", "-o", "-"]
    done = subprocess.run(arguments, input="é,ü\n1,0\n5,0\n".encode(), capture_output=True, env=env, cwd=ROOT)
    assert done.stdout.decode() == "é,ü,cluster,distance\n1,0,0,0.0\n5,0,1,0.0\n"
    assert b"Inertia 0" in done.stderr


@posix
@pytest.mark.parametrize(
    "ending, status", [(lambda child: child.stdout.close(), 141), (lambda child: child.send_signal(signal.SIGINT), 130)]
)
def test_a_closed_pipe_and_ctrl_c_are_quiet(tmp_path, ending, status):
    np.savetxt(tmp_path / "rows.csv", blobs(30_000, 2, 2), delimiter=",")
    arguments = [*COMMAND, "fit", str(tmp_path / "rows.csv"), "-k", "2", "-q", "-o", "-"]
    allow = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background job ignores it)
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT, preexec_fn=allow
    ) as child:
        child.stdout.read(10)
        ending(child)
        assert (child.communicate(timeout=60)[1], child.returncode) == (b"", status)


@pytest.mark.parametrize(
    "option, status",
    [("--model m.json", 2), ("--model m.ONNX", 2), ("--plot m.gif", 2), ("-o m.json", 1), ("-o m.xlsx.gz", 1)],
)
def test_an_output_named_as_another_format_is_refused_before_the_input_is_opened(run, option, status):
    message = run(f"fit absent.csv -k 2 {option}", status)
    assert "format" in message
    assert option.split()[1] in message
    assert os.listdir() == ["shops.csv"]
