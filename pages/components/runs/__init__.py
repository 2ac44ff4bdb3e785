"""Managing runs, and setting their metrics side by side."""
