"""Records to leaderboards, comparisons, plots and HTML. Nothing here imports torch or the registry."""
