#!/usr/bin/env python3
"""The scripts `verifyPublish` and `publish` for the wheels. `uv publish` does the uploads.

A version is several files, and an upload may stop between two. The version counts as present only with
all of them, and `publish` uploads those that the index lacks. It goes by the platform and not by the
hash, since the next run has built the programs anew. The uv preset does not serve: it waits for an sdist.
"""

import argparse
import os
import re
import subprocess
import sys
import traceback
import urllib.error
import urllib.request
from fnmatch import fnmatchcase
from pathlib import Path

import wheels
from programs import Refusal

# The tags of a whole version, in the order of their upload. `any` would be installed in the place of a
# wheel that is not there yet, so it comes last.
TAGS = ["manylinux_*_x86_64", "manylinux_*_aarch64", "macosx_*_x86_64", "macosx_*_arm64", "any"]
MAX_PAGE = 64 << 20
PRESENT, ABSENT, UNKNOWN = 0, 1, 2


def index_url() -> str:
    if "UV_PUBLISH_URL" not in os.environ:
        return "https://pypi.org/simple"
    upload = os.environ["UV_PUBLISH_URL"].rstrip("/")
    if not upload.endswith("/legacy"):
        raise Refusal("cannot tell where UV_PUBLISH_URL lists its files; it has to end in /legacy/")
    return f"{upload.removesuffix('/legacy').replace('://upload.pypi.org', '://pypi.org')}/simple"


def listed_wheels() -> list[str]:
    request = urllib.request.Request(f"{index_url()}/{wheels.NAME}/", headers={"Cache-Control": "no-cache"})
    try:
        with urllib.request.urlopen(request, timeout=60) as answer:
            page = answer.read(MAX_PAGE)
            if answer.length or answer.read(1):
                raise Refusal("the index's list of files is cut short, or too long")
    except urllib.error.HTTPError as error:
        if error.code == 404:
            return []
        raise
    return re.findall(r"[\w.-]+\.whl", page.decode())


def missing_wheels(version: str) -> list[str]:
    """A pattern for each wheel of `version` that the index lacks."""
    listed = listed_wheels()
    patterns = [f"{wheels.stem(version)}-py3-none-{tag}.whl" for tag in TAGS]
    return [pattern for pattern in patterns if not any(fnmatchcase(name, pattern) for name in listed)]


def publish(version: str, folder: Path) -> None:
    uploads = []
    for pattern in missing_wheels(version):
        found = list(folder.glob(pattern))
        if len(found) != 1:
            raise Refusal(f"{folder} has {len(found)} files like {pattern}; run pack.py --release {version}")
        uploads += found
    for wheel in uploads:
        # A settings file of uv could name another index than the one that was asked.
        subprocess.run(["uv", "publish", "--no-config", str(wheel)], check=True, timeout=1800)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["verify", "publish"])
    parser.add_argument("version")
    parser.add_argument("folder", nargs="?", type=Path, default=wheels.HERE.parent / "target/dist")
    arguments = parser.parse_args()
    try:
        if arguments.command == "verify":
            return ABSENT if missing_wheels(arguments.version) else PRESENT
        publish(arguments.version, arguments.folder)
        return PRESENT
    except (Refusal, OSError, subprocess.SubprocessError) as problem:
        print(f"error: {problem}", file=sys.stderr)
    except Exception:  # Python would exit with 1, which says "absent".
        traceback.print_exc()
    return UNKNOWN


if __name__ == "__main__":
    sys.exit(main())
