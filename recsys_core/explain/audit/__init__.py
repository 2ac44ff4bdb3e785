"""Whether attention points at what moves the score."""
