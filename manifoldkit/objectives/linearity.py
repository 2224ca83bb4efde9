"""Which parts of a recorded cost are affine."""

from .tape import Key, Operation, Tape

_SUMS = {"add", "subtract", "negative", "sum", "mean", "diff", "reshape", "ravel", "transpose"}
_SUMS |= {"__getitem__", "concatenate_args", "array_from_args", "_array_from_scalar_or_array"}
_PRODUCTS = {"multiply", "matmul", "dot", "einsum"}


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
    name = operation.function.__name__
    if name in ("divide", "true_divide"):
        return operation.places == (0,)
    return name in _SUMS or (name in _PRODUCTS and n_varying == 1)
