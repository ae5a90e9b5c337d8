"""What a source unit's outcome would have been in the target, had its cause been different."""
