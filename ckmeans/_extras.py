"""Imports optional dependencies."""

import importlib
from typing import Any


def import_extra(name: str, module: str) -> Any:
    """Imports ``module``. If it is missing, the error tells the user to install the extra called ``name``."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f'{module.partition(".")[0]} is missing: pip install "ckmeans-native[{name}]"') from error
