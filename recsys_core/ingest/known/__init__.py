"""Public datasets, as their publishers lay them out."""
