"""The tests that every model must pass, Heed's own included. docs/plugins.md says how to run them on yours."""

from recsys_core.testing.datasets import village
from recsys_core.testing.suite import ModelTests

__all__ = ["ModelTests", "village"]
