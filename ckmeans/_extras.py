"""Importing what an extra installs."""

import importlib
from typing import Any


def extra(name: str, module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f'{module.partition(".")[0]} is missing: pip install "ckmeans-native[{name}]"') from error
