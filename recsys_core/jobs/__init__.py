"""Long work in a process of its own: the queue, and the worker."""
