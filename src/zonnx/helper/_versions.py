"""Which IR version each operator set needs."""

from collections.abc import Sequence

from zonnx._messages import OperatorSetIdProto

VersionRowType = tuple[str, int, int, int] | tuple[str, int, int, int, int]
VersionTableType = list[VersionRowType]
VersionMapType = dict[tuple[str, int], int]

# A release of ONNX, its IR version, and its ai.onnx, ai.onnx.ml and ai.onnx.training opsets.
VERSION_TABLE: VersionTableType = [
    ("1.0", 3, 1, 1),
    ("1.1", 3, 5, 1),
    ("1.1.2", 3, 6, 1),
    ("1.2", 3, 7, 1),
    ("1.3", 3, 8, 1),
    ("1.4.1", 4, 9, 1),
    ("1.5.0", 5, 10, 1),
    ("1.6.0", 6, 11, 2),
    ("1.7.0", 7, 12, 2, 1),
    ("1.8.0", 7, 13, 2, 1),
    ("1.8.1", 7, 13, 2, 1),
    ("1.9.0", 7, 14, 2, 1),
    ("1.10.0", 8, 15, 2, 1),
    ("1.10.1", 8, 15, 2, 1),
    ("1.10.2", 8, 15, 2, 1),
    ("1.11.0", 8, 16, 3, 1),
    ("1.12.0", 8, 17, 3, 1),
    ("1.13.0", 8, 18, 3, 1),
    ("1.13.1", 8, 18, 3, 1),
    ("1.14.0", 9, 19, 3, 1),
    ("1.14.1", 9, 19, 3, 1),
    ("1.15.0", 9, 20, 4, 1),
    ("1.16.0", 10, 21, 5, 1),
    ("1.16.1", 10, 21, 5, 1),
    ("1.16.2", 10, 21, 5, 1),
    ("1.17.0", 10, 22, 5, 1),
    ("1.18.0", 11, 23, 5, 1),
    ("1.19.0", 12, 24, 5, 1),
    ("1.19.1", 12, 24, 5, 1),
    ("1.20.0", 13, 25, 5, 1),
    ("1.20.1", 13, 25, 5, 1),
    ("1.21.0", 13, 26, 5, 1),
    ("1.22.0", 13, 27, 5, 1),
    ("1.23.0", 14, 28, 5, 1),
    ("1.23.1", 14, 28, 5, 1),
    ("1.23.2", 14, 28, 5, 1),
    ("1.24.0", 14, 29, 5, 1),
]

LATEST_OPSET = VERSION_TABLE[-1][2]
_OLDEST_IR_VERSION = VERSION_TABLE[0][1]
_DOMAINS_BY_COLUMN = (
    ("ai.onnx", "ai.onnx.preview"),
    ("ai.onnx.ml",),
    ("ai.onnx.training", "ai.onnx.preview.training"),
)


def _first_ir_versions() -> VersionMapType:
    first: VersionMapType = {}
    for _release, ir_version, *opsets in VERSION_TABLE:
        for domains, opset in zip(_DOMAINS_BY_COLUMN, opsets, strict=False):
            for domain in domains:
                first.setdefault((domain, opset), ir_version)
    return first


OP_SET_ID_VERSION_MAP = _first_ir_versions()


def find_min_ir_version_for(
    opsetidlist: Sequence[OperatorSetIdProto], ignore_unknown: bool = False
) -> int:
    """The oldest IR version that was released with all of these operator sets."""
    needed = _OLDEST_IR_VERSION
    for opset in opsetidlist:
        domain = opset.domain or "ai.onnx"
        if ir_version := OP_SET_ID_VERSION_MAP.get((domain, opset.version)):
            needed = max(needed, ir_version)
        elif not ignore_unknown:
            raise ValueError(f"no ONNX release has version {opset.version} of {domain!r}")
    return needed


def make_opsetid(domain: str, version: int) -> OperatorSetIdProto:
    """An entry of `opset_import`. The standard operators' domain is ''."""
    return OperatorSetIdProto(domain=domain, version=version)


make_operatorsetid = make_opsetid
