"""What the fits mean: verdicts, and CFA beside IRT."""
