"""Sphinx's settings. `make docs` builds the manual into build/docs."""

import inspect
from typing import Any

from sphinx.util.inspect import stringify_signature

import ckmeans

project = "ckmeans"
release = ckmeans.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"


def signature(_app: Any, what: str, _name: str, obj: Any, *_: Any) -> tuple[str, None] | None:
    """Autodoc would show that of a stream's ``__new__``, which takes anything."""
    if what != "class" or not hasattr(obj, "partial_fit"):
        return None
    return stringify_signature(inspect.signature(obj), show_annotation=False, show_return_annotation=False), None


def setup(app: Any) -> None:
    app.connect("autodoc-process-signature", signature)
