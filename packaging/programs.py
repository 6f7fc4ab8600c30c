"""Reads from a compiled program which machines can run it, so that no package has to assert that."""

import os
import re
import struct
import subprocess
import tempfile
from dataclasses import dataclass


class Refusal(Exception):
    """Something that the person who packs has to put right. The text says what."""


@dataclass(frozen=True)
class Platform:
    name: str
    """As `dispat --version` and the archives spell it."""
    npm: str
    """The folder of its package in `npm/`."""
    processor: str
    """As the tag of a wheel spells it."""


LINUX_AMD64 = Platform("linux_amd64", "linux-x64", "x86_64")
LINUX_ARM64 = Platform("linux_arm64", "linux-arm64", "aarch64")
DARWIN_AMD64 = Platform("darwin_amd64", "darwin-x64", "x86_64")
DARWIN_ARM64 = Platform("darwin_arm64", "darwin-arm64", "arm64")
PLATFORMS = [LINUX_AMD64, LINUX_ARM64, DARWIN_AMD64, DARWIN_ARM64]

# What every Linux since manylinux_2_17 has: libraries, and the newest symbols of those beside glibc.
MANYLINUX_LIBRARIES = {
    "ld-linux-aarch64.so.1",
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
    "libz.so.1",
}
MANYLINUX_SYMBOLS = {"GCC": (4, 7, 0), "ZLIB": (1, 2, 5, 2)}
OLDEST_GLIBC = (2, 17)

LC_LOAD_DYLIB = 0x0C
LC_VERSION_MIN_MACOSX = 0x24
LC_BUILD_VERSION = 0x32


def inspect(program: bytes) -> tuple[Platform, list[str]]:
    """The platform of `program`, and the platform tags of a wheel that are true of it."""
    try:
        if program.startswith(b"\x7fELF\x02\x01"):
            (machine,) = struct.unpack_from("<H", program, 18)
            if platform := {62: LINUX_AMD64, 183: LINUX_ARM64}.get(machine):
                return platform, linux_tags(program, platform)
        if program.startswith(b"\xcf\xfa\xed\xfe"):
            (machine,) = struct.unpack_from("<I", program, 4)
            if platform := {0x01000007: DARWIN_AMD64, 0x0100000C: DARWIN_ARM64}.get(machine):
                return platform, [macos_tag(program, platform)]
    except struct.error as error:
        raise Refusal("the program is cut short; build it again") from error
    raise Refusal("the program is not for Linux or macOS on x86-64 or ARM64")


def linux_tags(program: bytes, platform: Platform) -> list[str]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(program)
        file.flush()
        command = ["readelf", "--wide", "--program-headers", "--dynamic", "--version-info", file.name]
        environment = {**os.environ, "LC_ALL": "C"}
        read = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    if read.returncode != 0 or "Error" in read.stderr:
        raise Refusal(f"readelf cannot read the program; build it again\n{read.stderr}")

    libraries = set(re.findall(r"\(NEEDED\).*\[(.*)\]", read.stdout))
    if not libraries:
        return [f"manylinux_2_17_{platform.processor}", f"musllinux_1_1_{platform.processor}"]
    if foreign := sorted(libraries - MANYLINUX_LIBRARIES):
        raise Refusal(f"the program needs {', '.join(foreign)}, which not every Linux has; link it statically")

    glibc: tuple[int, ...] = OLDEST_GLIBC
    for symbols in re.findall(r"Name: (\S+) +Flags:", read.stdout):
        # This one names a feature of the loader, which came with glibc 2.36.
        library, _, number = symbols.replace("ABI_DT_RELR", "2.36").partition("_")
        version = tuple(map(int, number.split("."))) if re.fullmatch(r"\d+(\.\d+)+", number) else None
        if version and library == "GLIBC":
            glibc = max(glibc, version[:2])
        elif not version or version > MANYLINUX_SYMBOLS.get(library, ()):
            raise Refusal(f"the program needs {symbols}, which not every Linux has; build it on an older one")
    return [f"manylinux_{glibc[0]}_{glibc[1]}_{platform.processor}"]


def macos_tag(program: bytes, platform: Platform) -> str:
    (count,) = struct.unpack_from("<I", program, 16)
    offset = 32
    oldest = None
    for _ in range(count):
        kind, size, first, second = struct.unpack_from("<4I", program, offset)
        if size < 8:
            raise Refusal("the program's header is damaged; build it again")
        if kind == LC_VERSION_MIN_MACOSX:
            oldest = first
        elif kind == LC_BUILD_VERSION and first == 1:  # The other numbers are iOS and its relatives.
            oldest = second
        elif kind == LC_LOAD_DYLIB:
            library = program[offset + first : offset + size].split(b"\0")[0].decode(errors="replace")
            if not library.startswith(("/usr/lib/", "/System/Library/")):
                raise Refusal(f"the program needs {library}, which not every Mac has; link it statically")
        offset += size
    if oldest is None:
        raise Refusal("the program does not say which macOS it needs; set MACOSX_DEPLOYMENT_TARGET")

    major, minor, patch = oldest >> 16, oldest >> 8 & 0xFF, oldest & 0xFF
    # Installers know 10.x, and from 11 on only x.0. What lies between two of those is rounded up.
    if major == 10:
        return f"macosx_10_{minor + 1 if patch else minor}_{platform.processor}"
    return f"macosx_{major + 1 if minor or patch else major}_0_{platform.processor}"
