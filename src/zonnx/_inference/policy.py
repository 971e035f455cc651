"""How far inference goes, and what it believes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    propagates_values: bool = True
    """Whether the elements of small tensors are followed beyond the constants that hold them."""
    trusts_declarations: bool = False
    """Whether declared sizes win over inferred ones, and defaults of inputs count as constants."""
    checks_types: bool = False
    """Whether element types must satisfy each operator's signature."""
    names_elements: bool = False
    """Whether a small integer tensor of unknown contents gets symbols that its readers share."""


EXACT = Policy()


def like_onnx(*, check_type: bool, data_prop: bool) -> Policy:
    return Policy(propagates_values=data_prop, trusts_declarations=True, checks_types=check_type)
