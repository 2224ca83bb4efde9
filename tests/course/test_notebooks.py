"""The notebooks match their sources, and the students' folder works by itself."""

import base64
import io
import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient
from nbformat import v4

COURSE = Path(__file__).parents[2] / "tutorials"
LESSONS = sorted(COURSE.glob("[0-9][0-9]_*.py"))


@pytest.fixture(scope="module")
def build():

    return SimpleNamespace(**runpy.run_path(str(COURSE / "build.py")))


def execute(path, monkeypatch):
    """The outputs of each code cell, from a real kernel."""
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": path.parent}}).execute()
    return [(cell.source, cell.outputs) for cell in notebook.cells if cell.cell_type == "code"]


def printed(cells, stream="stdout"):
    return "".join(out.text for _, outputs in cells for out in outputs if out.get("name") == stream)


def test_notebooks_are_in_step(build):
    files = build.generated()
    assert len(files) == 2 * len(LESSONS) >= 20
    assert {*COURSE.glob("*.ipynb"), *COURSE.glob("student/*.ipynb")} == set(files)
    stale = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `python tutorials/build.py`."


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_student_copy_has_no_solutions(build, lesson):
    text = "\n".join(cell.source for cell in nbformat.reads(build.notebook(lesson, True), 4).cells)
    source = lesson.read_text(encoding="utf-8")
    solutions = re.findall(r"# BEGIN SOLUTION\n(.*?)\n *# END SOLUTION", source, re.S)
    assert text.count("raise NotImplementedError") == len(solutions) >= 3
    assert not any(solution in text for solution in solutions)
    assert "**Answer.**" not in text
    assert "**You will learn**" in text


@pytest.mark.parametrize(
    "code", ["def f():\n    # BEGIN SOLUTION\n    return 1", "# BEGIN SOLUTION\n1\n# END SOLUTION"]
)
def test_a_badly_marked_solution_is_refused(build, code):
    with pytest.raises(ValueError, match="between the lines"):
        build.without_solutions(code)


def test_an_untouched_handout_runs_by_itself(tmp_path, monkeypatch):
    """One lesson stands for all: the build of the website runs each."""
    lesson = LESSONS[0]
    handout = shutil.copytree(COURSE / "student", tmp_path / "handout")
    cells = execute(handout / f"{lesson.stem}.ipynb", monkeypatch)
    numbers = re.findall(r"### Exercise (\S+)", lesson.read_text(encoding="utf-8"))
    assert f"Still open: {', '.join(numbers)}." in printed(cells)
    assert "Warning" not in printed(cells, "stderr")
    for source, outputs in cells:
        kinds = {kind for output in outputs for kind in output.get("data", ())}
        assert "image/png" in kinds or not ("plt.show()" in source or "explore(" in source)
        assert ("application/vnd.jupyter.widget-view+json" in kinds) == ("explore(" in source)


def test_instructor_notebook_runs_in_place(monkeypatch):
    assert "✓ Exercise 1.1" in printed(execute(LESSONS[0].with_suffix(".ipynb"), monkeypatch))


def test_a_slider_redraws_or_shows_the_error(tmp_path, monkeypatch):
    """The kernel's side of a slider. test_browser.py tries the browser's."""
    handout = shutil.copytree(COURSE / "student", tmp_path / "handout")
    sources = [
        "import ipywidgets, matplotlib.pyplot as plt\n"
        "from coursekit import Slider, explore\n"
        "made = []\n"
        "ipywidgets.Widget.on_widget_constructed(made.append)\n"
        "explore(lambda w: plt.figure(figsize=(3 / w, 1), dpi=50), w=Slider('w', [0, 1, 3], 1))",
        "panel = next(each for each in made if isinstance(each, ipywidgets.VBox))\n"
        "panel.children[0].value = 0\n"
        "print(panel.children[-1].outputs)",
        "import IPython\n"
        "panel.children[0].value = 3\n"
        "IPython.display.Image(bytes(panel.children[-1].value))",
    ]
    path = handout / "slider.ipynb"
    nbformat.write(v4.new_notebook(cells=list(map(v4.new_code_cell, sources))), path)
    (_, (still,)), (_, (failure,)), (_, (moved,)) = execute(path, monkeypatch)
    assert "ZeroDivisionError" in failure.text
    pictures = [io.BytesIO(base64.b64decode(out.data["image/png"])) for out in (still, moved)]
    assert [plt.imread(picture).shape[1] for picture in pictures] == [150, 50]
