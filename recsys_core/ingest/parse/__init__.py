"""From cells of text to ids, times and numbers."""
