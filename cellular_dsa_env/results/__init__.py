"""What a run found: counts, the result and its data frames."""
