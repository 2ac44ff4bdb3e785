"""A dataset in memory: its tables, splits, text and features. Nothing here touches a file."""
