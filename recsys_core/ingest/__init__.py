"""Files, databases and known formats, read into a `Dataset`."""
