"""Which releases of onnxruntime load which versions of the standard."""

from collections.abc import Mapping
from typing import NamedTuple


class Release(NamedTuple):
    version: str
    ir_version: int
    opset: int
    ml_opset: int


# The releases that raised a limit, from onnxruntime.ai/docs/reference/compatibility.html.
_PUBLISHED = [
    Release("0.1", 3, 8, 1),
    Release("0.3", 3, 9, 1),
    Release("0.4", 5, 10, 1),
    Release("1.0", 6, 11, 2),
    Release("1.3", 7, 12, 2),
    Release("1.6", 7, 13, 2),
    Release("1.8", 7, 14, 2),
    Release("1.9", 8, 15, 2),
    Release("1.11", 8, 16, 2),
    Release("1.12", 8, 17, 3),
    Release("1.14", 8, 18, 3),
    Release("1.15", 8, 19, 3),
    Release("1.16", 9, 19, 3),
    Release("1.17", 9, 20, 4),
    Release("1.18", 10, 21, 4),
]
_TABLE_ENDS = "1.20"
_OLDEST_OPSET = 7
# Found by trying it, as the tests do again.
TESTED = Release("1.32", 14, 28, 5)


def oldest_release(ir_version: int, opsets: Mapping[str, int]) -> dict[str, str | None]:
    """`oldest` is None where the published table has no answer, and `note` then says why."""
    opset, ml_opset = opsets.get("ai.onnx", _OLDEST_OPSET), opsets.get("ai.onnx.ml", 0)

    def fits(release: Release) -> bool:
        return (
            ir_version <= release.ir_version
            and opset <= release.opset
            and ml_opset <= release.ml_opset
        )

    if opset < _OLDEST_OPSET:
        return {"oldest": None, "note": f"none promises to run opsets below {_OLDEST_OPSET}"}
    if release := next(filter(fits, _PUBLISHED), None):
        return {"oldest": release.version, "note": None}
    if fits(TESTED):
        note = f"newer than {_TABLE_ENDS}, where its table ends; {TESTED.version} is new enough"
    else:
        note = f"newer than {TESTED.version}, the newest that was tried"
    return {"oldest": None, "note": note}
