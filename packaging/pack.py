#!/usr/bin/env python3
"""Makes npm packages and wheels of the archives that `.ci/archive` has built, and prints their paths."""

import argparse
import hashlib
import io
import json
import re
import sys
import tarfile
from pathlib import Path
from typing import Any

import wheels
from programs import PLATFORMS, Platform, Refusal, inspect

HERE = Path(__file__).resolve().parent


def find_version(folder: Path) -> str:
    names = (re.fullmatch(r"dispat-(.+)-[^-]+\.tar\.gz", path.name) for path in folder.iterdir())
    versions = sorted({name[1] for name in names if name})
    if not versions:
        raise Refusal(f"{folder} has no archive; build one with .ci/archive")
    if len(versions) > 1:
        raise Refusal(f"{folder} has archives of {' and '.join(versions)}; keep those of one version")
    return versions[0]


def read_program(archive: Path) -> bytes:
    checksum = archive.with_name(f"{archive.name}.sha256").read_text(encoding="ascii", errors="replace")
    if checksum.split()[:1] != [hashlib.sha256(archive.read_bytes()).hexdigest()]:
        raise Refusal(f"{archive} does not match its checksum; build or download it again")
    wanted = f"{archive.name.removesuffix('.tar.gz')}/dispat"
    with tarfile.open(archive) as files:
        for entry in files:
            if entry.name == wanted and (program := files.extractfile(entry)):
                return program.read()
    raise Refusal(f"{archive} lacks {wanted}; build it with .ci/archive")


def npm_manifest(package: str, version: str) -> dict[str, Any]:
    return {**json.loads((HERE / "npm" / package / "package.json").read_bytes()), "version": version}


def write_npm(folder: Path, manifest: dict[str, Any], program: bytes) -> Path:
    (program_name,) = manifest["files"]
    files = {
        "package.json": f"{json.dumps(manifest, indent=2)}\n".encode(),
        "LICENSE": (HERE.parent / "LICENSE").read_bytes(),
        "README.md": (HERE / "description.md").read_bytes(),
        program_name: program,
    }
    path = folder / f"{manifest['name'].removeprefix('@').replace('/', '-')}-{manifest['version']}.tgz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            entry.mode = 0o755 if name == program_name else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return path


def write_launcher(folder: Path, version: str, platforms: list[Platform]) -> Path:
    manifest = npm_manifest("launcher", version)
    # A package that was not made must not be looked for in a registry, where it may be a stranger's.
    manifest["optionalDependencies"] = {npm_manifest(it.npm, version)["name"]: version for it in platforms}
    return write_npm(folder, manifest, (HERE / "npm/launcher/dispat.js").read_bytes())


def pack(folder: Path, release: str | None) -> None:
    version = release or find_version(folder)
    stem = wheels.stem(version)
    archives = {platform: folder / f"dispat-{version}-{platform.name}.tar.gz" for platform in PLATFORMS}
    platforms = [platform for platform, archive in archives.items() if archive.exists()]
    if not platforms or (release and platforms != PLATFORMS):
        missing = ", ".join(archive.name for archive in archives.values() if not archive.exists())
        raise Refusal(f"{folder} lacks {missing}; the workflow `build` makes them for the version that is due")

    # The wheel of an earlier build may have another tag, and would then be left beside the new one.
    for stale in folder.glob(f"{stem}-*.whl"):
        stale.unlink()
    for platform in platforms:
        program = read_program(archives[platform])
        found, tags = inspect(program)
        if found != platform:
            raise Refusal(f"{archives[platform]} holds a program for {found.name}; build it with .ci/archive")
        print(wheels.write_program(folder, version, tags, program))
        print(write_npm(folder, npm_manifest(platform.npm, version), program))
    print(write_launcher(folder, version, platforms))
    if release:
        print(wheels.write_unsupported(folder, version))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=HERE.parent / "target/dist", help="has the archives")
    parser.add_argument("--release", metavar="VERSION", help="demand the archives of this version for all platforms")
    arguments = parser.parse_args()
    try:
        pack(arguments.folder, arguments.release)
    except (Refusal, OSError, tarfile.TarError) as problem:
        sys.exit(f"error: {problem}")


if __name__ == "__main__":
    main()
