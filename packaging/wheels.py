"""Writes the wheels. Each has the program itself as its script, so no Python stands between it and its caller."""

import base64
import hashlib
import re
import zipfile
from pathlib import Path

from programs import Refusal

NAME = "dispat"
HERE = Path(__file__).resolve().parent

# An installer takes the wheel with this script only where no other fits. Without it, a project that
# requires dispat could not be installed on Windows at all, and nobody would be told why.
UNSUPPORTED = b"""\
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("error: dispat does not run on Windows itself\\n\\nhint: Install and run it inside WSL.")
    sys.exit(
        "error: this package has no dispat for this system\\n\\n"
        "hint: Use macOS or a recent Linux with glibc, on x86-64 or ARM64, and a recent pip. "
        "Or: Build dispat from its sources with `cargo install --locked --path .`."
    )
"""


def python_version(version: str) -> str:
    """`version` as PEP 440 spells it."""
    parts = re.fullmatch(r"(\d+\.\d+\.\d+)(?:-(alpha|beta|rc|dev)\.(\d+))?", version, re.ASCII)
    if not parts:
        raise Refusal(f"Python has no spelling for the version {version}; use the channel alpha, beta, rc or dev")
    release, channel, counter = parts.groups()
    if not channel:
        return release
    return release + {"alpha": "a", "beta": "b", "rc": "rc", "dev": ".dev"}[channel] + counter


def stem(version: str) -> str:
    """What the names of the files of `version` start with."""
    return f"{re.sub(r'[-_.]+', '_', NAME).lower()}-{python_version(version)}"


def write_program(folder: Path, version: str, tags: list[str], program: bytes) -> Path:
    return write(folder, version, tags, {f"{stem(version)}.data/scripts/dispat": program})


def write_unsupported(folder: Path, version: str) -> Path:
    commands = b"[console_scripts]\ndispat = dispat_unsupported:main\n"
    files = {"dispat_unsupported.py": UNSUPPORTED, f"{stem(version)}.dist-info/entry_points.txt": commands}
    return write(folder, version, ["any"], files)


def write(folder: Path, version: str, tags: list[str], contents: dict[str, bytes]) -> Path:
    info = f"{stem(version)}.dist-info"
    metadata = [
        "Metadata-Version: 2.4",
        f"Name: {NAME}",
        f"Version: {python_version(version)}",
        "Summary: Releases polyglot monorepos from conventional commits, under a lock on the git remote",
        "License-Expression: MIT",
        "License-File: LICENSE",
        "Description-Content-Type: text/markdown",
        "",
        (HERE / "description.md").read_text(encoding="utf-8"),
    ]
    wheel = ["Wheel-Version: 1.0", "Generator: dispat", f"Root-Is-Purelib: {str(tags == ['any']).lower()}"]
    wheel += [f"Tag: py3-none-{tag}" for tag in tags]
    files = {
        **contents,
        f"{info}/licenses/LICENSE": (HERE.parent / "LICENSE").read_bytes(),
        f"{info}/METADATA": "\n".join(metadata).encode(),
        f"{info}/WHEEL": "\n".join([*wheel, ""]).encode(),
    }
    record = [f"{name},sha256={digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    path = folder / f"{stem(version)}-py3-none-{'.'.join(tags)}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
