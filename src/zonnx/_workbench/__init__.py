"""Checks the parts of an operator against each other, on its samples."""
