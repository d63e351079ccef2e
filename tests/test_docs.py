"""The examples in the README, the docs, the docstrings and examples/ run."""

import doctest
import importlib
import pkgutil
import re
import runpy

import pytest

import ckmeans
from tests.support import ROOT


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/large-data.md"])
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL), {}
    for block in blocks:
        exec(block, names)
    assert names["model"].inertia_ > 0


def test_docstrings():
    modules = [each.name for each in pkgutil.walk_packages(ckmeans.__path__, "ckmeans.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 5


def test_the_topics_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "topics.py"))
    assert len(re.findall(r"^ *\d+ texts:( \w+){8}$", capsys.readouterr().out, re.MULTILINE)) == 10
