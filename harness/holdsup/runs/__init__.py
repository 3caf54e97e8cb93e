"""A run: from its options to each model's report, in this process or as jobs."""
