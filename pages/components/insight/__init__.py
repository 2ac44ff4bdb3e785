"""A whole model on screen: its report, its words across the catalogue, drafts, and what changed."""
