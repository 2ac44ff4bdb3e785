"""Lists, pickers and charts that any page can show."""
