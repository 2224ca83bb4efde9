"""Timing, memory and tables, for all the benchmarks."""

import runpy
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any


def timed(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest of `repeats` wall-clock times, and what the function returned."""
    seconds = []
    for _ in range(repeats):
        began = perf_counter()
        value = function()
        seconds.append(perf_counter() - began)
    return min(seconds), value


def peak_bytes(function: Callable[[], Any]) -> int:
    """The most memory that Python and NumPy held at once during a call, beyond its inputs."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def table(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows as a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    body = [[_cell(row.get(name, "")) for name in names] for row in rows]
    lines = [f"| {' | '.join(cells)} |" for cells in [names, ["---"] * len(names), *body]]
    print(f"\n### {title}\n", *lines, sep="\n", flush=True)


def load_baselines(shared: Path) -> SimpleNamespace:
    """The contents of `baselines.py` in the given folder."""
    return SimpleNamespace(**runpy.run_path(str(shared / "baselines.py")))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"
    return str(value)
