"""A whole model at once: its accuracy, exposure, weak segments and drivers, its words, and what changed."""
