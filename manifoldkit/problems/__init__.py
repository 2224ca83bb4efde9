"""Ready-made problems: `dpcp` (subspaces), `odl` (dictionaries), `rgnmr` (matrix completion)."""
