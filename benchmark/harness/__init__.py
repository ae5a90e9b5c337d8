"""Plans, runs and stores cells (dataset × method × seed), for any track."""
