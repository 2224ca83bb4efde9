"""Generate the notebooks and the student copies from the lessons: `python tutorials/build.py`."""

import hashlib
import re
from pathlib import Path

import jupytext
import nbformat
from nbformat import v4

COURSE = Path(__file__).parent
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_SOLUTION = re.compile(r"^( +)# BEGIN SOLUTION\n(?:(?!SOLUTION).)*# END SOLUTION$", re.M | re.S)


def lessons() -> list[Path]:
    """The sources, in order."""
    return sorted(COURSE.glob("[0-9][0-9]_*.py"))


def without_solutions(code: str) -> str:
    """A code cell as the student gets it."""
    code = _SOLUTION.sub(r"\1raise NotImplementedError  # replace this line with your code", code)
    if re.search(r"(BEGIN|END)\s*SOLUTION", code, re.I):
        raise ValueError(
            "A solution must lie in a function, between the lines '# BEGIN SOLUTION' and "
            f"'# END SOLUTION'. It does not in this cell:\n{code}"
        )
    return code.replace("from student.coursekit import", "from coursekit import")


def notebook(lesson: Path, for_students: bool) -> str:
    """The text of a notebook without outputs. Cells tagged "solution" are not for students."""
    cells, ids = [], set()
    for cell in jupytext.read(lesson, fmt="py:percent").cells:
        if for_students and "solution" in cell.metadata.get("tags", ()):
            continue
        is_code = cell.cell_type == "code"
        source = without_solutions(cell.source) if is_code and for_students else cell.source
        # An id that follows the content leaves the other cells out of the diff of an edit.
        name = hashlib.sha256(source.encode()).hexdigest()[:8]
        while name in ids:
            name += "x"
        ids.add(name)
        cells.append((v4.new_code_cell if is_code else v4.new_markdown_cell)(source, id=name))
    return nbformat.writes(v4.new_notebook(cells=cells, metadata=METADATA, nbformat_minor=5)) + "\n"


def generated() -> dict[Path, str]:
    """Every generated file, with the text that it should have."""
    return {
        folder / f"{lesson.stem}.ipynb": notebook(lesson, for_students)
        for lesson in lessons()
        for folder, for_students in ((COURSE, False), (COURSE / "student", True))
    }


if __name__ == "__main__":
    for path, text in generated().items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8", newline="\n")
            print(f"wrote {path.relative_to(COURSE)}")
