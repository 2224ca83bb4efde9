"""Orthogonal dictionary learning: find the basis in which the samples are sparse.

`learn_dictionary` is the one-call function. `ODL` is the bare problem, for use with any step.
"""

from .fit import DictionaryFit
from .instance import Instance, random_instance
from .learn import learn_dictionary
from .problem import ODL

__all__ = ["ODL", "DictionaryFit", "Instance", "learn_dictionary", "random_instance"]
