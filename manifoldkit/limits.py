"""The size limit: requests beyond it are refused before anything is allocated."""

MAX_BYTES = 8 * 2**30
"""The most memory that one request may need. Assign to it to change the limit."""


def require_memory(n_bytes: float, what: str) -> None:
    """Raise `MemoryError` if `what`, which needs `n_bytes`, is over `MAX_BYTES`."""
    if n_bytes > MAX_BYTES:
        raise MemoryError(
            f"{what} needs {n_bytes / 2**30:,.2f} GiB, over the limit of "
            f"{MAX_BYTES / 2**30:,.2f} GiB. Ask for less, or raise manifoldkit.limits.MAX_BYTES."
        )
