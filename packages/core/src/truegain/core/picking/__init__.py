"""The parts of `corpus pick` and `corpus add`: the pool, the ways of choosing, and the coders' sheet."""
