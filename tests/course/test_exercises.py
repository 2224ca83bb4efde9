"""Each check passes two right answers, and meets a likely slip with the right hint."""

import ast
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import other_answers
import pytest

import manifoldkit as mk

COURSE = Path(__file__).parents[2] / "tutorials"
sys.path.insert(0, str(COURSE))

# exercise, a piece of its solution, what a student might write instead, a piece of the hint
SLIPS = [
    ("1.1", "(B.T @ Z + Z.T @ B) / 2", "B.T @ Z", "projection for Grassmann"),
    ("1.1", " / 2", "", "twice too much"),
    ("1.2", "U @ Wt", "np.linalg.qr(M)[0]", "not the nearest"),
    ("1.2", "U @ Wt", "M / np.linalg.norm(M, axis=0)", "not orthonormal"),
    ("1.2", "False", "True", "raised ValueError"),
    ("1.2", "return U @ Wt", "U @ Wt", "`return` missing"),
    ("1.3", " @ polar_factor(A.T @ B)", "", "two bases"),
    (
        "1.3",
        "np.linalg.norm(B - A @ polar_factor(A.T @ B))",
        "np.sqrt(2 * abs(np.sum(1 - np.linalg.svd(A.T @ B)[1])))",
        "round to 1",
    ),
    ("1.3", "polar_factor(A.T @ B)", "A.T @ B", "must be orthogonal"),
    ("2.1", " - b @ g * b", "", "Euclidean subgradient"),
    ("2.1", "np.sign(X @ b)", "(X @ b / abs(X @ b))", "on a kink"),
    ("2.2", " / np.linalg.norm(G)", "", "Divide G"),
    ("2.2", "range(n_steps)", "range(1, n_steps + 1)", "Count from k = 0"),
    ("2.2", "b = b / np.linalg.norm(b)", "pass", "left the sphere"),
    ("2.2", "range(n_steps)", "range(n_steps - 1)", "too few"),
    ("2.2", "range(n_steps)", "range(n_steps + 1)", "too many"),
    ("2.2", " * beta ** k", "", "do not shrink"),
    ("2.2", "b - mu0", "b + mu0", "uphill"),
    ("2.2", "G = problem.subgradient(b)", "G = G if k else problem.subgradient(b)", "a new G"),
    ("2.2", "b = b / np.linalg.norm(b)\n    return b", "return b / np.linalg.norm(b)", "a new G"),
    ("2.2", "b = b - ", "b -= ", "changed its input"),
    ("2.3", "1 - mu0 / distance", "distance / (distance + mu0)", "add up to 0.9"),
    ("3.1", "-G @", "G @", "sign is wrong"),
    ("3.1", "else -minimizer", "else minimizer", "same line"),
    ("3.2", "2 * xi", "xi", "twice what"),
    ("3.2", "np.sqrt", "", "Take the root"),
    ("3.3", "xi ** 2", "xi", "has the floor"),
    ("3.3", "(dist0 - accuracy)", "dist0", "to the accuracy"),
    ("3.3", "np.ceil", "np.floor", "Round up"),
    ("4.1", "(1 - outlier_share)", "outlier_share", "all its points are inliers"),
    ("4.1", "np.ceil", "", "whole number"),
    ("4.2", "np.sqrt", "", "weights are squared"),
    ("4.3", " / (n @ n)", "", "Divide by nᵀn"),
    ("4.3", " + d", "", "through the origin"),
    ("5.1", "[A, -A]", "[A]", "both signs"),
    ("5.1", "[A, -A]", "[A.T, -A.T]", "every column"),
    ("5.2", "(B.T @ Z + Z.T @ B) / 2", "B.T @ Z", "Your result is zero"),
    ("5.3", "np.abs(codes)", "codes", "largest magnitude"),
    ("6.1", "sum(X.shape) - rank", "sum(X.shape)", "only change the basis"),
    ("6.2", "np.abs", "", "either sign"),
    ("6.2", "nan=-1.0", "nan=np.inf", "missing"),
    ("6.3", "high + 1", "high", "still shrinks"),
    ("6.3", "return low", "return low + 1", "you returned 357"),
    ("7.1", "ratios = frame / scene", "return frame @ scene / (scene @ scene)", "least squares"),
    ("7.1", "ratios = frame / scene", "return np.median(frame / scene)", "plain median"),
    ("7.2", "np.median", "np.std", "use the median"),
    ("7.2", "np.median", "np.mean", "use the median"),
    ("7.2", "np.median(sizes) / 0.6745", "np.std(frame - background)", "use the median"),
    ("7.2", "5 * ", "6 * ", "more than 5σ"),
    ("7.2", "5 * ", "4 * ", "You flag noise"),
    ("7.2", " / 0.6745", "", "You flag noise"),
    ("7.2", "sizes > ", "frame - background > ", "dark object"),
    ("7.2", "5 * np.median(sizes) / 0.6745", "0.02", "You flag noise"),
    ("7.3", "~np.isnan(X) & ", "", "were missing"),
    ("7.3", "np.where(hidden, np.nan, X)", "X", "still has the hidden"),
    ("7.3", "< share", "< 0.25", "not 60%"),
    ("7.3", "rng.random(X.shape)", "np.linspace(0, 1, len(X))[:, None]", "whole rows"),
    ("7.3", "np.where(hidden, np.nan, X), hidden", "hidden, np.where(hidden, np.nan, X)", "first"),
    ("8.1", "l21", "norm", "one norm a row"),
    ("8.2", "size ** 2", "size", "square of ‖G‖"),
    ("8.2", "size, state=G", "size, state=current.state", "at the new point"),
    ("8.2", "change=mu * size", "change=mu", "length μ‖G‖"),
    ("8.3", " - vector.mean()", "", "two normals"),
    ("8.3", " - ambient.mean()", "", "Subtract the mean"),
    ("9.1", "np.clip(y + z / mu, -1, 1)", "y + np.clip(z / mu, -1, 1)", "Clip it last"),
    ("9.1", "y + z", "z", "Use the multiplier"),
    ("9.1", " - mu / 2 * np.sum((u - y) ** 2)", "", "Subtract the square"),
    ("9.2", "smoothed_l1(X @ b, y, mu)\n", "smoothed_l1(X @ b, 0 * y, mu)\n", "from the minimizer"),
    ("9.2", "return (b, y)", "return (b, np.sign(X @ b))", "does not prove"),
    ("9.2", "return (b, y)", "return b", "Return the pair"),
    ("9.3", "np.maximum(y - c / mu, 0)", "y - c / mu", "cannot be negative"),
    ("9.3", "y - c", "y + c", "Mind the sign"),
    ("9.3", "(is_equality, y", "(False, y", "may be negative"),
    ("10.1", "eigvals", "eigvalsh", "not symmetric"),
    ("10.1", "np.linalg.solve(A, B)", "A @ B", "eigenvalues of A⁻¹B"),
    ("10.2", ", weights=weights", "", "for the mean"),
    ("10.2", "manifold.exp(x, ", "np.add(x, ", "Follow the geodesic"),
    ("10.2", "manifold.log(x, points)", "points - x", "vectors Log"),
    ("10.3", "known * ", "", "must not count"),
    ("10.3", " / 2", "", "Halve"),
    ("10.3", " + right.sum()", "", "all neighbours"),
]


def read_solutions():
    """For each exercise, its answer's name and the source of all definitions in its lesson."""
    found = {}
    for lesson in sorted(COURSE.glob("[0-9][0-9]_*.py")):
        body = ast.parse(lesson.read_text(encoding="utf-8")).body
        code = {
            n.name: ast.unparse(n) for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef)
        }
        for call in (n.value for n in body if ast.unparse(n).startswith("check(")):
            found[call.args[0].value] = call.args[1].id, code
    return found


SOLUTIONS = read_solutions()


@pytest.fixture
def attempt(capsys):
    """Check a lesson's solution, after an edit to it or to the definition `within`."""
    from student.coursekit import check, grading

    grading.OUTCOMES.clear()
    grading.ANSWER_NAMES.clear()

    def printed(number, old="", new="", within=None):
        name, code = SOLUTIONS[number]
        edited = within or name
        assert old in code[edited]
        variables = {"np": np, "mk": mk, "dataclass": dataclass}
        exec("\n".join({**code, edited: code[edited].replace(old, new)}.values()), variables)
        check(number, variables[name])
        return capsys.readouterr().out

    return printed


def test_every_exercise_has_a_check_and_a_slip():
    from student.coursekit.grading import EXERCISES

    assert set(SOLUTIONS) == set(EXERCISES) == {slip[0] for slip in SLIPS}


@pytest.mark.parametrize("number", SOLUTIONS)
def test_solution_passes(attempt, number):
    assert attempt(number) == f"✓ Exercise {number} is correct.\n"


@pytest.mark.parametrize("number", SOLUTIONS)
def test_another_right_answer_passes(number, capsys):
    from student.coursekit import check

    check(number, getattr(other_answers, SOLUTIONS[number][0]))
    assert capsys.readouterr().out == f"✓ Exercise {number} is correct.\n"


@pytest.mark.parametrize("edit", [("return ", "raise NotImplementedError  # "), ("U @ Wt", "U")])
def test_an_answer_that_calls_an_unfinished_one_names_it(attempt, edit):
    attempt("1.2", *edit)
    message = attempt("1.3", *edit, within="polar_factor")
    assert "It uses `polar_factor`: finish exercise 1.2" in message
    attempt("1.2")
    assert attempt("1.3").startswith("✓")


@pytest.mark.parametrize(("number", "old", "new", "hint"), SLIPS)
def test_slip_gets_its_hint(attempt, number, old, new, hint):
    message = attempt(number, old, new)
    assert message.startswith(f"✗ Exercise {number} is not right yet.")
    assert hint in message


def test_progress_follows_the_latest_attempts(attempt, capsys):
    from student.coursekit import progress

    attempt("1.1", " / 2", "")
    attempt("1.1")
    attempt("1.2", "U @ Wt", "U")
    attempt("1.3", "return ", "raise NotImplementedError  # ")
    progress(1)
    lines = ["Lesson 1: 1 of 3 correct.", "Not right yet: 1.2.", "Still open: 1.3."]
    assert capsys.readouterr().out.splitlines() == lines
