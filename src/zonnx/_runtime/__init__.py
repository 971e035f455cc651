"""Runs a graph with the operators' NumPy kernels."""
