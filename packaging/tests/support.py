"""A sandbox for each test, servers on loopback, and small programs that stand in for dispat's."""

import hashlib
import io
import os
import platform
import struct
import subprocess
import tarfile
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from programs import DARWIN_AMD64, DARWIN_ARM64, LINUX_AMD64, LINUX_ARM64, Platform

ROOT = Path(__file__).resolve().parents[2]
HOST = {"x86_64": LINUX_AMD64, "aarch64": LINUX_ARM64}[platform.machine()]
PATIENCE = 300


class Sandboxed(unittest.TestCase):
    """Its commands have a home of their own, and no variable of ours but PATH."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "TMPDIR": str(self.folder)}
        self.env["GIT_CONFIG_NOSYSTEM"] = "1"
        self.write(".gitconfig", "[user]\nname = A\nemail = a@example.invalid\n[init]\ndefaultBranch = main\n")

    def write(self, name: str | Path, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def call(self, *command: str | Path, exits: int = 0, cwd: str | Path = "", **variables: str) -> str:
        """What `command` prints on both streams."""
        ran = subprocess.run(
            command,
            cwd=self.folder / cwd,
            env=self.env | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )
        self.assertEqual(ran.returncode, exits, f"{command}:\n{ran.stdout}")
        return ran.stdout.strip()

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, "the condition never held")
            time.sleep(0.02)

    def serve(self, answer: Callable[["Request"], None]) -> str:
        """The URL of a server that hands each request to `answer`."""

        class Handler(Request):
            def do_GET(self) -> None:
                answer(self)

            do_HEAD = do_POST = do_PATCH = do_GET

        server = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def compile(self, source: str, *options: str) -> bytes:
        self.call("cc", self.write("program.c", source), "-o", "program", *options)
        return (self.folder / "program").read_bytes()

    def stand_in(self, version: str, target: Platform) -> bytes:
        """A program with the header of `target`. The one for this machine runs, and prints its version."""
        if target in (DARWIN_AMD64, DARWIN_ARM64):
            return mach_o(target, build_version(11, 0))
        said = f"dispat {version} ({target.name})"
        program = self.compile(f'#include <stdio.h>\nint main(void) {{ puts("{said}"); }}')
        return program[:18] + struct.pack("<H", 62 if target == LINUX_AMD64 else 183) + program[20:]


class Request(BaseHTTPRequestHandler):
    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status: int, body: bytes = b"", location: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def build_version(major: int, minor: int, patch: int = 0) -> bytes:
    return struct.pack("<6I", 0x32, 24, 1, major << 16 | minor << 8 | patch, 0, 0)


def mach_o(target: Platform, *commands: bytes) -> bytes:
    processor = 0x0100000C if target == DARWIN_ARM64 else 0x01000007
    body = b"".join(commands)
    return struct.pack("<8I", 0xFEEDFACF, processor, 0, 2, len(commands), len(body), 0, 0) + body


def write_archive(folder: Path, version: str, target: Platform, program: bytes) -> Path:
    name = f"dispat-{version}-{target.name}"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        entry = tarfile.TarInfo(f"{name}/dispat")
        entry.size = len(program)
        entry.mode = 0o755
        archive.addfile(entry, io.BytesIO(program))
    Path(f"{path}.sha256").write_text(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n")
    return path
