"""Run the benchmarks, and print their tables as Markdown. Keep the machine otherwise idle."""

import argparse
import importlib
from pathlib import Path

NAMES = (
    "solver",
    "general",
    "overhead",
    "gallery",
    "geometry",
    "regularity",
    "subspace",
    "dictionary",
    "completion",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "shared", type=Path, help="the folder with baselines.py, yardsticks.py and data/"
    )
    parser.add_argument("names", nargs="*", default=NAMES, help=f"default: {' '.join(NAMES)}")
    arguments = parser.parse_args()
    for name in arguments.names:
        print(f"\n## {name}", flush=True)
        importlib.import_module(f"benchmarks.{name}").run(arguments.shared)


if __name__ == "__main__":
    main()
