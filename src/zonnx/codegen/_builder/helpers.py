"""What a generated script may call."""

from typing import Any


def merged(message: Any, **fields: Any) -> Any:
    """Adds the fields that the helper has no argument for."""
    message.MergeFrom(type(message)(**fields))
    return message
