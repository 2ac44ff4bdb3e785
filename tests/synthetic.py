"""The made-up datasets, which ship with the contract's suite."""

from recsys_core.testing.datasets import *  # noqa: F403
