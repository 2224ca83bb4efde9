"""Bring the rest of the repository into the site, and keep the links to it working.

A page links to a file by its path, so the link works when the Markdown is read in the repository.
Here such a link is turned to the page that the site makes of that file.
"""

import re
import shutil
import warnings
from pathlib import Path

from sphinx.application import Sphinx

import manifoldkit

ROOT = Path(__file__).parents[2]
PAGES = {
    r"docs/api/\w+\.md(#manifoldkit\..+)": r"\1",
    r"docs/(.+)": r"/\1",
    r"problems(/README\.md)?": "/gallery/index.rst",
    r"problems/([a-z]\w*)\.py": r"/gallery/\1.rst",
    r"tutorials/student": "/tutorials/student/README.md",
    r"(tutorials/(README\.md|student/).*)": r"/\1",
}


def copy_course(app: Sphinx, _config: object) -> None:
    """Copy the syllabus and the handout. The notebooks with solutions stay out."""
    target = Path(app.srcdir) / "tutorials"
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(ROOT / "tutorials" / "student", target / "student")
    shutil.copy2(ROOT / "tutorials" / "README.md", target)


def turn_links(_app: Sphinx, name: str, source: list[str]) -> None:
    folder = (ROOT / name if name.startswith("tutorials/") else ROOT / "docs" / name).parent

    def turned(link: re.Match[str]) -> str:
        path = (folder / link[1]).resolve()
        if path.is_relative_to(ROOT):
            for pattern, page in PAGES.items():
                if found := re.fullmatch(pattern, path.relative_to(ROOT).as_posix() + link[2]):
                    return f"]({found.expand(page)})"
        return link[0]

    source[0] = re.sub(r"\]\(((?:\.\.|api|student)/[\w./-]*)((?:#[\w.-]+)?)\)", turned, source[0])


def fail_on_warnings(_gallery: object, _script: str) -> None:
    """Called before each script of the gallery: none may show a run that failed unnoticed."""
    warnings.simplefilter("error", manifoldkit.ConvergenceWarning)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", copy_course)
    app.connect("source-read", turn_links)
    return {"parallel_read_safe": True}
