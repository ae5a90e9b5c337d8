"""Suite files, published records and their leaderboards."""
