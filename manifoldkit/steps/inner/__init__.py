"""The parts of `AugmentedLagrangian` and `LBFGS`: descent, Newton steps, rounds and widths."""
