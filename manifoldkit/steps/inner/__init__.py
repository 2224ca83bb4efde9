"""Minimizing a smooth function on a manifold: what `LBFGS` and `AugmentedLagrangian` share."""
