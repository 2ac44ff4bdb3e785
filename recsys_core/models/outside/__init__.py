"""Recommenders that were trained elsewhere: a function, or finished lists."""
