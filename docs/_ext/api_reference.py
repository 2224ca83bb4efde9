"""The directive `api`, which documents a module's public names, so that no list is kept by hand."""

import importlib
import inspect
import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.inspect import stringify_signature
from sphinx.util.typing import stringify_annotation

import manifoldkit
from manifoldkit._utils.arrays import Array, Seed

# Python has expanded these aliases by the time that a signature is read.
PLAIN_TYPES = {
    stringify_annotation(alias, mode): plain
    for alias, plain in [(Array, "ndarray"), (Seed, "int | Generator | None")]
    for mode in ("smart", "fully-qualified-except-typing")
}


def public_names(module: Any) -> list[str]:
    """`__all__`, or else what the module itself defines without a leading underscore."""
    return getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if name[0] != "_" and getattr(value, "__module__", module.__name__) == module.__name__
    ]


class Api(SphinxDirective):
    """A table of the module's public names, and then an entry for each.

    A name that `manifoldkit` exports too is shown as `manifoldkit.name`.
    """

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        module = importlib.import_module(self.arguments[0])
        exported = [getattr(manifoldkit, name) for name in manifoldkit.__all__]
        entries = {}
        for name in public_names(module):
            value = getattr(module, name)
            if not inspect.ismodule(value):
                owner = manifoldkit if any(value is each for each in exported) else module
                entries[f"{owner.__name__}.{name}"] = value
        order = sorted(entries, key=lambda p: (not inspect.isfunction(entries[p]), p.count(".")))
        lines = [f".. automodule:: {module.__name__}", "", ".. currentmodule:: None", ""]
        lines += [".. autosummary::", "   :signatures: none", ""]
        lines += [f"   ~{path}" for path in order]
        for path in order:
            if inspect.isclass(entries[path]):
                lines += ["", f".. autoclass:: {path}", "   :members:"]
                if any(base in entries[path].__bases__ for base in exported):
                    lines.append("   :show-inheritance:")
            else:
                kind = "function" if callable(entries[path]) else "data"
                lines += ["", f".. auto{kind}:: {path}"]
        return self.parse_text_to_nodes("\n".join(lines))


def plain_signature(
    _app: Sphinx, _kind: str, _name: str, value: Any, _options: Any, *texts: str | None
) -> tuple[str | None, ...]:
    """The parameters and the return type as the source has them, without private fields."""
    if hasattr(value, "fun"):  # autograd's wrapper of a primitive
        texts = stringify_signature(inspect.signature(value.fun)).split(" -> ")

    def plain(text: str) -> str:
        for expanded, alias in PLAIN_TYPES.items():
            text = text.replace(expanded, alias)
        text = text.replace("<factory>", "...").replace("[[...], ", "[..., ")
        return re.sub(r", _\w+: .*\)$", ")", text)

    return tuple(text and plain(text) for text in texts)


def keep_bars(*arguments: Any) -> None:
    """In a docstring |x| is an absolute value, which reStructuredText would take for markup."""
    code_or_bar = r"(?ms)^ *>>>.*?(?:\n\n|\Z)|::\n\n.*?(?:\n\n|\Z)|`+[^`]+`+|(\|)"
    lines = arguments[-1]
    text = re.sub(code_or_bar, lambda found: r"\|" if found[1] else found[0], "\n".join(lines))
    lines[:] = text.split("\n")


def require_every_export(app: Sphinx, env: Any) -> None:
    documented = env.get_domain("py").objects
    for name in manifoldkit.__all__:
        if f"manifoldkit.{name}" not in documented:
            logging.getLogger(__name__).warning(f"manifoldkit.{name} is on no page of docs/api.")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_directive("api", Api)
    app.connect("autodoc-process-signature", plain_signature)
    app.connect("autodoc-process-docstring", keep_bars)
    app.connect("env-check-consistency", require_every_export)
    return {"parallel_read_safe": True}
