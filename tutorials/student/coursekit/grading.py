"""Run an exercise's check on an answer, and say how it went."""

import traceback
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, Literal, NamedTuple

import numpy as np

Checker = Callable[[Any, np.random.Generator], None]


class Outcome(NamedTuple):
    """How an exercise stands, with the hint if it is wrong."""

    state: Literal["correct", "wrong", "open", "waiting"]
    hint: str = ""


class WrongAnswerError(Exception):
    """Carries the hint."""


EXERCISES: dict[str, Checker] = {}
OUTCOMES: dict[str, Outcome] = {}
ANSWER_NAMES: dict[str, str] = {}


def exercise(number: str) -> Callable[[Checker], Checker]:
    """Register `function(answer, rng)` as the check of an exercise."""
    return lambda checker: EXERCISES.setdefault(number, checker)


def check(number: str, answer: Any) -> None:
    """Print whether `answer` solves the exercise. A wrong answer never stops the notebook."""
    if number not in EXERCISES:
        raise ValueError(f"There is no exercise {number!r}. Give its number as text, as in '1.2'.")
    outcome = _grade(EXERCISES[number], answer)
    if outcome.state != "correct":
        outcome = _waiting(number, answer) or outcome
    OUTCOMES[number], ANSWER_NAMES[number] = outcome, getattr(answer, "__name__", "")
    lines = {
        "correct": f"✓ Exercise {number} is correct.",
        "wrong": f"✗ Exercise {number} is not right yet. {outcome.hint}",
        "open": f"○ Exercise {number} is still open: write your code and run the cell again.",
        "waiting": f"○ Exercise {number} cannot be checked yet. {outcome.hint}",
    }
    print(lines[outcome.state])


def solved(number: str) -> bool:
    """Whether the latest answer to an exercise was correct, so that a cell may use it."""
    return number in OUTCOMES and OUTCOMES[number].state == "correct"


def progress(lesson: int) -> None:
    """Print which of a lesson's exercises are left."""
    numbers = [number for number in EXERCISES if number.startswith(f"{lesson}.")]
    states = {number: OUTCOMES.get(number, Outcome("open")).state for number in numbers}
    print(f"Lesson {lesson}: {list(states.values()).count('correct')} of {len(numbers)} correct.")
    labels = {"wrong": "Not right yet", "open": "Still open", "waiting": "Waiting for another"}
    for state, label in labels.items():
        if left := [number for number in numbers if states[number] == state]:
            print(f"{label}: {', '.join(left)}.")


def require(condition: Any, hint: str) -> None:
    """Give `hint` unless `condition` holds."""
    if not condition:
        raise WrongAnswerError(hint)


def numbers_in(value: Any, shape: tuple[int, ...], allow_nan: bool = False) -> Any:
    """What an answer returned, as an array of the expected shape."""
    require(value is not None, "Your function returned None. Is a `return` missing?")
    array = np.asarray(value, dtype=float)
    wanted = f"shape {shape}" if shape else "one number"
    require(array.shape == shape, f"Expected {wanted}, but your result has shape {array.shape}.")
    require(allow_nan or np.isfinite(array).all(), "Your result has NaN or infinite values.")
    return array


def pair_in(value: Any, names: str) -> Any:
    """What an answer returned, if that is two things."""
    require(isinstance(value, tuple | list) and len(value) == 2, f"Return the pair {names}.")
    return value


def expect(
    value: Any, right: Any, hint: str, mistakes: Mapping[str, Any] | None = None, rtol: float = 1e-6
) -> None:
    """Require `value` to be `right`. `mistakes` maps special hints to the values that earn them."""
    array = numbers_in(value, np.shape(right))

    def matches(other: Any) -> bool:
        other = np.asarray(other, dtype=float)
        return bool(np.linalg.norm(array - other) <= rtol * np.linalg.norm(other))

    if not matches(right):
        raise WrongAnswerError(next((h for h, v in (mistakes or {}).items() if matches(v)), hint))


def call(answer: Callable[..., Any], *arguments: Any) -> Any:
    """`answer(*arguments)`, which must leave the arrays that it is given as they are."""
    copies = [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]
    value = answer(*copies)
    for before, after in zip(arguments, copies):
        same = not isinstance(before, np.ndarray) or before.tobytes() == after.tobytes()
        require(same, "Your function changed its input. Work on a copy, and avoid -= and /=.")
    return value


def _waiting(number: str, answer: Any) -> Outcome | None:
    """The fault may lie in the answer to another exercise, which this one calls."""
    used = _names_in(getattr(answer, "__code__", None))
    for other, name in ANSWER_NAMES.items():
        if other != number and name in used and not solved(other):
            hint = f"It uses `{name}`: finish exercise {other}, then run this cell again."
            return Outcome("waiting", hint)
    return None


def _names_in(code: Any) -> set[str]:
    if not isinstance(code, CodeType):
        return set()
    return set(code.co_names).union(*map(_names_in, code.co_consts))


def _grade(checker: Checker, answer: Any) -> Outcome:
    try:
        with np.errstate(all="ignore"):
            checker(answer, np.random.default_rng(0))
    except NotImplementedError:
        return Outcome("open")
    except WrongAnswerError as wrong:
        return Outcome("wrong", str(wrong))
    except Exception as error:
        name = getattr(answer, "__name__", None)
        lines = [f.line for f in traceback.extract_tb(error.__traceback__) if f.name == name]
        where = f" in `{lines[-1]}`" if lines and lines[-1] else ""
        return Outcome("wrong", f"Trying it raised {type(error).__name__}{where}: {error}")
    return Outcome("correct")
