"""Every message class, enum and constant of the standard. __init__.pyi lists them."""

from zonnx._core import Message, RepeatedCompositeContainer, RepeatedScalarContainer  # noqa: F401
from zonnx._messages.classes import complete as _complete

globals().update(_complete())
