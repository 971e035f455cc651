"""Changes to a model in the IR, one to a file."""
