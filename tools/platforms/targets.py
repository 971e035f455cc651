"""For each platform: how to compile for it, and how to run its Python here."""

import os
import platform
import shlex
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from tools.platforms import conda

OLDEST_PYTHON = "3.11"
"""Whose headers a wheel is built with, since it is to serve that release and all later ones."""


@dataclass(frozen=True)
class Interpreter:
    version: str
    command: list[str | Path]
    variables: dict[str, str]
    site_packages: Path
    script: list[str | Path]
    """Runs the `zonnx` that pip makes."""
    scratch: Path | None = None
    """Where to work, if not in the usual temporary folder."""


class Target(ABC):
    wheel_tag: str
    accepted_tags: list[str]
    """Of the wheels that pip may take for the dependencies."""
    extra_packages: tuple[str, ...] = ()
    """What dependencies need there alone, which pip here takes to be needless."""

    @abstractmethod
    def cmake_variables(self) -> dict[str, object]: ...

    @abstractmethod
    def interpreter(self, version: str) -> Interpreter: ...


class Linux(Target):
    """Built with GCC, which compiles the kernels for several generations of processors."""

    def __init__(self, processor: str, conda_platform: str) -> None:
        self._processor, self._conda_platform = processor, conda_platform
        self._triplet = f"{processor}-conda-linux-gnu"
        self.wheel_tag = f"manylinux_2_28_{processor}"
        self.accepted_tags = [
            f"manylinux{glibc}_{processor}"
            for glibc in ["2014", *(f"_2_{minor}" for minor in range(17, 29))]
        ]

    def _toolchain(self) -> Path:
        name = self._conda_platform
        return conda.environment("linux-64", f"gxx_impl_{name}=14", f"sysroot_{name}=2.28")

    def _python(self, version: str) -> Path:
        return conda.environment(self._conda_platform, f"python={version}", "libstdcxx")

    def cmake_variables(self) -> dict[str, object]:
        compiler = self._toolchain() / f"bin/{self._triplet}-g++"
        # conda-forge adds a rule to GCC's, which writes the compiler's folder into all it links.
        rules = self._toolchain() / "unchanged.specs"
        rules.write_bytes(subprocess.check_output([compiler, "-dumpspecs"]))
        linker_flags = [
            f"-specs={rules}",
            # The C++ library of a system with glibc 2.28 is too old, so the wheel brings its own.
            *("-static-libstdc++", "-static-libgcc", "-Wl,--gc-sections"),
            f"-Wl,--version-script={Path(__file__).with_name('exports.map')}",
        ]
        return {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self._processor,
            "CMAKE_CXX_COMPILER": compiler,
            "CMAKE_MODULE_LINKER_FLAGS": shlex.join(linker_flags),
            "Python_INCLUDE_DIR": self._python(OLDEST_PYTHON) / f"include/python{OLDEST_PYTHON}",
        }

    def interpreter(self, version: str) -> Interpreter:
        home = self._python(version)
        python = home / "bin/python"
        if self._processor != platform.machine():
            python = self._emulated(python)
        site_packages = home / f"lib/python{version}/site-packages"
        return Interpreter(version, [python], {}, site_packages, [python, home / "bin/zonnx"])

    def _emulated(self, python: Path) -> Path:
        """A script that stands for `python`, also as `sys.executable`. It runs on glibc 2.28."""
        qemu = conda.require(f"qemu-{self._processor}", "Debian's qemu-user")
        script = python.with_name("python-emulated")
        system = self._toolchain() / self._triplet / "sysroot"
        command = shlex.join(map(str, [qemu, "-L", system, "-0", script, python]))
        script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o755)
        return script


class Windows(Target):
    wheel_tag = "win_amd64"
    accepted_tags = [wheel_tag]  # noqa: RUF012
    extra_packages = ("colorama", "tzdata")

    def _python(self, version: str) -> Path:
        return conda.environment("win-64", f"python={version}")

    def cmake_variables(self) -> dict[str, object]:
        python = self._python(OLDEST_PYTHON)
        return {
            "CMAKE_TOOLCHAIN_FILE": Path(__file__).with_name("windows.cmake"),
            "Python_INCLUDE_DIR": python / "include",
            "Python_SABI_LIBRARY": python / "libs/python3.lib",
        }

    def interpreter(self, version: str) -> Interpreter:
        wine, home = conda.require("wine", "Debian's wine and wine64"), self._python(version)
        prefix = conda.CACHE / "wine"
        variables = {
            "WINEPREFIX": os.fspath(prefix),
            "WINEDEBUG": "-all",
            # Microsoft's own C library. No .NET, browser or debugger, and no WMI, of which wine
            # has too little for Python's `platform`.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe,wbemprox=",
            "WINEPATH": f"Z:{home / 'Library/bin'}".replace("/", "\\"),
            "LC_ALL": "C.UTF-8",  # in which wine spells file names
        }
        library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            subprocess.run([wine, "winecfg", "-v", "win10"], env=os.environ | variables, check=True)
        if not library.exists():  # a later wine has just put its own there
            source = Path(__file__).with_name("bcryptprimitives.c")
            compiler = "python-zig", "cc", "--target=x86_64-windows-gnu", "-O2", "-g0", "-shared"
            subprocess.run([*compiler, source, "-ladvapi32", "-o", library], check=True)
        return Interpreter(
            version,
            [wine, home / "python.exe"],
            variables,
            home / "Lib/site-packages",
            [wine, home / "Scripts/zonnx.exe"],
            scratch=prefix / "drive_c",  # since Z: has this system's /dev
        )


TARGETS: dict[str, Target] = {
    "linux": Linux("x86_64", "linux-64"),
    "aarch64": Linux("aarch64", "linux-aarch64"),
    "windows": Windows(),
}
