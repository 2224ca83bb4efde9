"""The default step."""

from .deflected import Deflected
from .relay import Relay
from .space_dilation import SpaceDilation


class Auto(Relay):
    """Try `Deflected` steps, and change to `SpaceDilation` if they stall or take long.

    The first solves an easy problem in a fifth of the evaluations, and the second solves the rest.
    """

    def __init__(self) -> None:
        super().__init__((Deflected(), SpaceDilation()), turns=(90,))
