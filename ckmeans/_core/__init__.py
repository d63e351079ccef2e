"""The compiled core. Each ``src/LAYER/NAME.pyx`` is the module ``ckmeans._core.LAYER.NAME``.

All of them are linked into one library, because opening a file for each would take twice as long to import.
"""

import importlib
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

LIBRARY = str(importlib.import_module("ckmeans._core.library").__file__)


class _Finder:
    """Finds the modules in that library. A layer is an empty package."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        match name.split("."):
            case ["ckmeans", "_core", _]:
                return ModuleSpec(name, None, is_package=True)
            case ["ckmeans", "_core", _, _]:
                return ModuleSpec(name, ExtensionFileLoader(name, LIBRARY), origin=LIBRARY)
        return None


sys.meta_path.append(_Finder())
