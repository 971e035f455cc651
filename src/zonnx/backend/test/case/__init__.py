"""The form of a test case."""

__all__: list[str] = []
