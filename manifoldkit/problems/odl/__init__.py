"""Orthogonal dictionary learning: find the basis in which the samples are sparse.

`learn_dictionary` is the one-call function. `ODL` is the bare problem, for use with any step.
"""

from .fit import DictionaryFit, learn_dictionary
from .instance import Instance, random_instance
from .problem import ODL

__all__ = ["ODL", "DictionaryFit", "Instance", "learn_dictionary", "random_instance"]
