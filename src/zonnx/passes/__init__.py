"""Changes to a model in the IR, one to a file, and how to write more. See docs/simplify.md."""

from zonnx.passes import pattern
from zonnx.passes._fold_constants import ConstantFolding
from zonnx.passes._fuse_attention import fuse_attention
from zonnx.passes._fuse_elementwise import fuse_elementwise
from zonnx.passes._fuse_gelu import fuse_gelu
from zonnx.passes._fuse_linear import fuse_linear
from zonnx.passes._fuse_normalization import fuse_normalization
from zonnx.passes._fuse_slices import fuse_slices
from zonnx.passes._inline_branches import inline_branches
from zonnx.passes._lift_constants import lift_constants
from zonnx.passes._merge_chains import merge_chains
from zonnx.passes._merge_duplicates import merge_duplicates
from zonnx.passes._remove_dead_code import remove_dead_code
from zonnx.passes._remove_no_ops import remove_no_ops
from zonnx.passes._resolve_sequences import resolve_sequences
from zonnx.passes._resolve_shapes import resolve_shapes
from zonnx.passes._rules import Pass, Rules
from zonnx.passes._share_weights import share_weights

__all__ = [
    "ConstantFolding",
    "Pass",
    "Rules",
    "fuse_attention",
    "fuse_elementwise",
    "fuse_gelu",
    "fuse_linear",
    "fuse_normalization",
    "fuse_slices",
    "inline_branches",
    "lift_constants",
    "merge_chains",
    "merge_duplicates",
    "pattern",
    "remove_dead_code",
    "remove_no_ops",
    "resolve_sequences",
    "resolve_shapes",
    "share_weights",
]
