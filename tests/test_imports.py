"""The package's modules import each other in one direction only."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import ckmeans

# A package may import only from those before it. The modules outside all of them are checked for cycles alone.
LAYERS = ("_core", "_input", "_streams", "_dask", "_saving", "_tables", "_estimators", "_choose_k", "_cli")
CORE_LAYERS = (
    "runtime", "data", "update", "assign", "query", "seeding", "exact1d", "lloyd", "balanced", "online", "minibatch",
    "search", "sources", "api",
)  # fmt: skip
SOURCES = sorted(Path(__file__).parent.parent.glob("src/*/*.p[xy][dx]"))
needs_sources = pytest.mark.skipif(not SOURCES, reason="needs the core's sources")


def imported_names(path, package):
    """Yields every dotted name that a file imports, also lazily, inside functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            base += tuple(node.module.split(".")) if node.module else ()
            yield from ((*base, alias.name) for alias in node.names)


def import_graph(root):
    """Maps each module under ``root``, as a tuple of names, to the modules there that it imports. Stubs count too."""
    paths = {}
    for path in [*root.rglob("*.py"), *root.rglob("*.pyi")]:
        parts = path.relative_to(root.parent).with_suffix("").parts
        paths[parts[:-1] if parts[-1] == "__init__" else parts] = path
    graph = {module: set() for module in paths}
    for module, path in paths.items():
        for name in imported_names(path, path.parent.relative_to(root.parent).parts):
            found = [name[:end] for end in range(1, len(name) + 1) if name[:end] in paths]
            # An import also runs the __init__ of each package on the way, unless the importer is inside that package.
            graph[module].update(found[-1:], (each for each in found if each != module[: len(each)]))
    return graph


def check_for_cycles(root):
    graphlib.TopologicalSorter(import_graph(root)).prepare()


def test_no_module_imports_itself_through_others():
    check_for_cycles(Path(ckmeans.__file__).parent)


def test_no_package_imports_a_higher_layer():
    def layer(module):
        return LAYERS.index(module[1]) if len(module) > 1 and module[1] in LAYERS else None

    graph = import_graph(Path(ckmeans.__file__).parent)
    edges = {(layer(module), layer(other)) for module in graph for other in graph[module]}
    between_layers = [(importer, imported) for importer, imported in edges if None not in (importer, imported)]
    assert between_layers
    assert [(LAYERS[importer], LAYERS[imported]) for importer, imported in between_layers if importer < imported] == []


@needs_sources
def test_the_cores_modules_call_downwards_and_in_no_cycle():
    graph = {}
    for path in SOURCES:
        found = re.findall(r"^from \.(?:\.(\w+)\.)?(\w+) cimport", path.read_text("utf-8"), re.MULTILINE)
        layer = path.parent.name
        graph.setdefault((layer, path.stem), set()).update((other or layer, name) for other, name in found)
    edges = [(module, other) for module in graph for other in graph[module]]
    assert {other for _, other in edges} <= graph.keys()
    assert any(module[0] != other[0] for module, other in edges)
    assert [edge for edge in edges if CORE_LAYERS.index(edge[0][0]) < CORE_LAYERS.index(edge[1][0])] == []
    graphlib.TopologicalSorter(graph).prepare()


@needs_sources
def test_only_the_metrics_own_files_read_its_fields():
    readers = {path.stem for path in SOURCES if re.search(r"metric\.(l1|spherical|median)", path.read_text("utf-8"))}
    assert readers == {"metric"}


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    import demo.a",
        "if TYPE_CHECKING:\n    from demo.a import A",
        "lazy from demo.a import A",
        "from demo import a",
        "from . import a",
    ],
)
def test_every_form_of_import_counts(tmp_path, code):
    (root := tmp_path / "demo").mkdir()
    for name, text in {"__init__": "", "a": "from demo.b import B", "b": code}.items():
        (root / f"{name}.py").write_text(text)
    with pytest.raises(graphlib.CycleError):
        check_for_cycles(root)
