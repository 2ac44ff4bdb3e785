"""Charts, HTML and wording."""
