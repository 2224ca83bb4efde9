"""The command line that the problem modules share."""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with `--save FILE`, to which a module may add its own arguments."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the figure, not show it")
    return parser


def show_or_save(path: Path | None) -> None:
    """Write the current figure to `path`, or show it."""
    if path is None:
        plt.show()
    else:
        plt.savefig(path, dpi=120)


def run(draw: Callable[[int], None], description: str | None) -> None:
    """The whole command line of a module that needs only a seed."""
    parser = make_parser(description)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    draw(arguments.seed)
    show_or_save(arguments.save)
