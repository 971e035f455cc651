"""`zonnx.checker` on bytes."""

from zonnx.checker import C as _C

__all__ = [
    "CheckerContext",
    "LexicalScopeContext",
    "ValidationError",
    "check_attribute",
    "check_function",
    "check_graph",
    "check_model",
    "check_model_path",
    "check_node",
    "check_sparse_tensor",
    "check_tensor",
    "check_value_info",
]

ValidationError = _C.ValidationError
CheckerContext = _C.CheckerContext
LexicalScopeContext = _C.LexicalScopeContext

check_attribute = _C.check_attribute
check_function = _C.check_function
check_graph = _C.check_graph
check_model = _C.check_model
check_model_path = _C.check_model_path
check_node = _C.check_node
check_sparse_tensor = _C.check_sparse_tensor
check_tensor = _C.check_tensor
check_value_info = _C.check_value_info
