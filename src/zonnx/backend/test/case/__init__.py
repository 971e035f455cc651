"""The form of a test case."""
