"""What both model families share: ties, the optimiser, tests, fit indices and the search."""
