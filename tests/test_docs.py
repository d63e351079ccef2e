"""The examples in the README, the docs, the docstrings and examples/ run."""

import doctest
import importlib
import pkgutil
import re
import runpy

import pytest

import ckmeans
from tests.support import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/large-data.md", "docs/switching.md"])
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL), {}
    for block in blocks:
        exec(block, names)
    assert names["model"].inertia_ > 0


def test_docstrings():
    modules = [each.name for each in pkgutil.walk_packages(ckmeans.__path__, "ckmeans.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in modules]
    # The public names give `ckmeans` as their module, so doctest does not count them among their own files' contents.
    runner = doctest.DocTestRunner()
    for name in ckmeans.__all__:
        if callable(public := getattr(ckmeans, name)):
            results += map(runner.run, doctest.DocTestFinder().find(public, name, globs={name: public}))
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) >= 13


@pytest.mark.parametrize(
    "name, expected",
    [
        ("colors", r"16 colours, each pixel off by about \d+\.\d of 255 a channel\n"),
        ("embeddings", r"(.*\n){2}8 of 140 clusters: \d\.\d% of the rows, (9\d|100)% of the matches\n"),
        ("stream", r"(minute \d00: every source is within 0\.\d\d of a center\n){3}"),
        ("many_sets", r"200 of 200 models have the same bits either way\n"),
        ("topics", r"( *\d+ texts:( \w+){8}\n){10}"),
    ],
)
def test_examples(name, expected, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert re.fullmatch(expected, capsys.readouterr().out)
