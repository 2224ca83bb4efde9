"""The gallery's scripts, and a measure of memory that also sees compiled code."""

import importlib
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

from .harness import timed


def script(name):
    """A module of problems/, which is not a package."""
    with patch.object(sys, "path", [str(Path(__file__).parents[1] / "problems"), *sys.path]):
        return importlib.import_module(name)


def in_a_fresh_process(function, *arguments):
    """A process's peak memory never falls, so each measurement needs a new one."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["manifoldkit", "matplotlib.pyplot"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def measured(function):
    """The seconds of one call, the megabytes that it adds to the peak memory, and its value."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, value = timed(function, 1)
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3, value
