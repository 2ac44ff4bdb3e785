"""Results to take away: JSON, CSV, HTML, LaTeX and shell commands."""
