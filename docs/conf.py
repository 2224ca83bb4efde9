"""The website: `sphinx-build -W docs site`. It runs every lesson and gallery script."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_ext"))
# The matrices are small, so threads only slow them. The lessons' kernels must draw inline.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("MPLBACKEND", None)

import manifoldkit

project = html_title = "manifoldkit"
release = manifoldkit.__version__

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
    "sphinx-mathjax-offline",
    "api_reference",
    "repository",
]
exclude_patterns = ["gallery/**.ipynb", "gallery/**.md", "**/.ipynb_checkpoints"]
default_role = "py:obj"  # `name` in a docstring is a link if the name is known, and else code
smartquotes_action = "D"  # dashes only

myst_enable_extensions = ["dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3

nb_execution_mode = "force"
nb_execution_timeout = 300
nb_execution_raise_on_error = True
nb_output_stderr = "remove-warn"  # so a lesson that warns fails the build
nb_merge_streams = True
# A page has no kernel, so it shows the still figures and loads no widgets.
nb_ipywidgets_js = {}
nb_mime_priority_overrides = [
    ("html", "application/vnd.jupyter.widget-view+json", None),
    ("html", "image/png", 5),
]

sphinx_gallery_conf = {
    "examples_dirs": "../problems",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "ignore_pattern": r"(^|[/\\])(_|rgnmr_)\w*\.py$",  # modules that the scripts import
    "within_subsection_order": "ExampleTitleSortKey",
    "thumbnail_size": (480, 280),
    "download_all_examples": False,
    "notebook_extensions": set(),  # a script reads its command line, which a notebook lacks
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
    "reset_modules": ("matplotlib", "repository.fail_on_warnings"),
}

autodoc_inherit_docstrings = False  # a method is described once, in its base class
autodoc_member_order = "bysource"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
maximum_signature_line_length = 70
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_js_files = ["search.js"]
html_copy_source = False
html_show_copyright = False


def setup(app):
    # As a drawing, a formula can shrink to fit a phone. The extension has set another path.
    app.config.mathjax_path = "mathjax/tex-svg.js"
