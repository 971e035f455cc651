"""Infers the types and shapes of a graph's values, by the operators' shape rules."""
