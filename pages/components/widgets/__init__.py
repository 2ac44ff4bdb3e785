"""Text, lists, pickers and charts that any page can show."""
