"""The Python API. `recsys_core` itself names what is public."""
