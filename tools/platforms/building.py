"""Builds the source distribution and the wheels, and audits them."""

import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tools.platforms.targets import OLDEST_PYTHON, Target

ROOT = Path(__file__).parents[2]
DIST = ROOT / "dist"
_PYTHON_TAG = "cp" + OLDEST_PYTHON.replace(".", "")


def build_sdist() -> None:
    from scikit_build_core.build import build_sdist

    build_sdist(os.fspath(DIST))


def build_wheel(target: Target) -> Path:
    from scikit_build_core.build import build_wheel

    variables = target.cmake_variables()
    settings: dict[str, str | list[str]] = {
        "build-dir": f"build/wheels/{target.wheel_tag}",
        "wheel.py-api": _PYTHON_TAG,
        "wheel.tags": [f"{_PYTHON_TAG}-abi3-{target.wheel_tag}"],
        "cmake.python-hints": "false",
        "experimental": "true",
        **{f"cmake.define.{name}": str(value) for name, value in variables.items()},
    }
    return DIST / build_wheel(os.fspath(DIST), settings)


def audit(wheel: Path, target: Target) -> None:
    """Fails unless the wheel needs no more of Python and of the system than its name says."""
    subprocess.run([sys.executable, "-m", "abi3audit", "--strict", wheel], check=True)
    if not target.wheel_tag.startswith("manylinux"):
        return
    show = [sys.executable, "-m", "auditwheel", "show", "--json", os.fspath(wheel)]
    report = json.loads(subprocess.check_output(show))
    if report["overall_tag"] not in target.accepted_tags or report["external_libs"]:
        raise SystemExit(f"{wheel.name} is no {target.wheel_tag} wheel:\n{report}")
    _check_isolation(wheel)


def _check_isolation(wheel: Path) -> None:
    """Neither auditor minds what the extension exports, or a search path of this machine's."""
    from elftools.elf.elffile import ELFFile

    with zipfile.ZipFile(wheel) as archive:
        extension = ELFFile(io.BytesIO(archive.read("zonnx/_core.abi3.so")))
    exported = [
        symbol.name
        for symbol in extension.get_section_by_name(".dynsym").iter_symbols()
        if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL"
    ]
    if exported != ["PyInit__core"]:
        raise SystemExit(f"{wheel.name} should export PyInit__core alone, not {exported}")
    for tag in extension.get_section_by_name(".dynamic").iter_tags():
        if folders := getattr(tag, "rpath", None) or getattr(tag, "runpath", None):
            raise SystemExit(f"{wheel.name} looks for libraries in {folders}")
