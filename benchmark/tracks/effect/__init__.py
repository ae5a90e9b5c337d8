"""The effect of `x` on `y` in a target population, from studies that were run elsewhere or otherwise."""
