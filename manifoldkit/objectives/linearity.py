"""Which parts of a recorded cost are affine."""

import autograd.numpy as anp
from autograd.numpy.numpy_boxes import ArrayBox
from autograd.numpy.numpy_wrapper import array_from_args, concatenate_args

from .. import atoms
from .tape import Key, Operation, Tape

_SUMS = {anp.add, anp.subtract, anp.negative, anp.sum, anp.mean, anp.reshape, anp.ravel}
_SUMS |= {anp.transpose, anp.diff, ArrayBox.__getitem__, concatenate_args, array_from_args}
_PRODUCTS = {anp.multiply, anp.matmul, anp.dot, anp.einsum, atoms.matmul}


def feeds_a_function(tape: Tape, key: Key) -> bool:
    """Whether the atom's value goes into anything but weighted sums and other atoms."""
    reached, atomic = {tape.atoms[key].index}, {each.index for each in tape.atoms.values()}
    for operation in tape.operations[tape.atoms[key].index + 1 :]:
        count = sum(parent.index in reached for parent in operation.parents)
        if count and operation.index not in atomic:
            if not _is_affine(operation, count):
                return True
            reached.add(operation.index)
    return False


def has_affine_argument(tape: Tape, key: Key) -> bool:
    """Whether the atom's argument is an affine function of the point."""
    needed = {tape.atoms[key].parents[0].index}
    for operation in reversed(tape.operations[: tape.atoms[key].index]):
        if operation.index in needed and operation.parents:
            if not _is_affine(operation, len(operation.parents)):
                return False
            needed.update(parent.index for parent in operation.parents)
    return True


def _is_affine(operation: Operation, n_varying: int) -> bool:
    if operation.function is anp.true_divide:
        return operation.places == (0,)
    return operation.function in _SUMS or (operation.function in _PRODUCTS and n_varying == 1)
