"""The Data page's steps."""
