"""Statistics that know nothing of the benchmark: two-sample tests, distances and intervals."""
