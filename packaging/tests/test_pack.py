"""What the packages claim of the programs in them, and what is not packed."""

import json
import struct
from pathlib import Path

from programs import DARWIN_AMD64, DARWIN_ARM64, PLATFORMS, Refusal, inspect
from wheels import python_version

from .support import HOST, ROOT, Sandboxed, build_version, mach_o, write_archive

PACK = ROOT / "packaging/pack.py"
EMPTY = "int main(void) { return 0; }"


class Tags(Sandboxed):
    def needing(self, library: str, symbols: str) -> bytes:
        """A program that needs the `symbols` of `library`, and nothing else."""
        script = self.write("versions", f"{symbols} {{ global: f; }};")
        linking = f"-Wl,-soname,{library},--version-script,{script}"
        (self.folder / "library").write_bytes(self.compile("void f(void) {}", "-shared", "-nostdlib", linking))
        return self.compile("void f(void); void _start(void) { f(); }", "-nostdlib", "library")

    def test_a_linux_wheel_names_the_newest_glibc_that_its_program_needs(self) -> None:
        for symbols, glibc in {"2.28": "2_28", "2.39": "2_39", "2.2.5": "2_17", "ABI_DT_RELR": "2_36"}.items():
            found = inspect(self.needing("libc.so.6", f"GLIBC_{symbols}"))
            self.assertEqual(found, (HOST, [f"manylinux_{glibc}_{HOST.processor}"]))

    def test_a_static_program_serves_glibc_and_musl(self) -> None:
        tags = [f"{system}_{HOST.processor}" for system in ("manylinux_2_17", "musllinux_1_1")]
        self.assertEqual(inspect(self.compile(EMPTY, "-static"))[1], tags)

    def test_a_program_that_needs_what_not_every_linux_has_is_refused(self) -> None:
        for library, symbols, named in [
            ("libssl.so.3", "OPENSSL_3.0.0", "libssl.so.3"),
            ("libgcc_s.so.1", "GCC_14.0.0", "GCC_14.0.0"),
            ("libc.so.6", "GLIBC_PRIVATE", "GLIBC_PRIVATE"),
        ]:
            with self.assertRaisesRegex(Refusal, f"needs {named}"):
                inspect(self.needing(library, symbols))

    def test_a_macos_wheel_is_never_offered_to_an_older_system_than_its_program_needs(self) -> None:
        for target, command, tag in [
            (DARWIN_ARM64, build_version(11, 0), "macosx_11_0_arm64"),
            (DARWIN_ARM64, build_version(13, 3), "macosx_14_0_arm64"),
            (DARWIN_AMD64, build_version(10, 14, 4), "macosx_10_15_x86_64"),
            (DARWIN_AMD64, struct.pack("<4I", 0x24, 16, 10 << 16 | 12 << 8, 0), "macosx_10_12_x86_64"),
        ]:
            self.assertEqual(inspect(mach_o(target, command)), (target, [tag]))

    def test_a_program_that_needs_homebrew_is_refused(self) -> None:
        library = struct.pack("<6I40s", 0x0C, 64, 24, 0, 0, 0, b"/opt/homebrew/lib/libgit2.dylib")
        with self.assertRaisesRegex(Refusal, "needs /opt/homebrew/lib/libgit2.dylib"):
            inspect(mach_o(DARWIN_ARM64, build_version(11, 0), library))

    def test_what_is_no_whole_program_is_refused(self) -> None:
        cut = [self.compile(EMPTY)[:1000], mach_o(DARWIN_ARM64, build_version(11, 0))[:40]]
        for program in [b"", b"#!/bin/sh\n", mach_o(DARWIN_ARM64), *cut]:
            self.assertRaises(Refusal, inspect, program)

    def test_versions_are_spelled_as_python_does(self) -> None:
        versions = ["1.2.3", "1.2.3-alpha.0", "1.2.3-beta.4", "1.2.3-rc.10", "1.2.3-dev.1"]
        spelled = ["1.2.3", "1.2.3a0", "1.2.3b4", "1.2.3rc10", "1.2.3.dev1"]
        self.assertEqual(list(map(python_version, versions)), spelled)
        self.assertRaises(Refusal, python_version, "1.2.3-next.1")


class Packing(Sandboxed):
    def archive(self, version: str = "1.2.3") -> Path:
        return write_archive(self.folder / "dist", version, HOST, self.stand_in(version, HOST))

    def test_the_launcher_names_only_the_packages_that_were_made_with_it(self) -> None:
        self.archive()
        self.call(PACK, "dist")
        manifest = json.loads(self.call("tar", "-xzOf", "dist/dispat-1.2.3.tgz", "package/package.json"))
        self.assertEqual(manifest["optionalDependencies"], {f"dispat-{HOST.npm}": "1.2.3"})

    def test_a_damaged_archive_is_refused(self) -> None:
        self.archive().write_bytes(b"half")
        self.assertIn("does not match its checksum", self.call(PACK, "dist", exits=1))

    def test_an_archive_with_the_program_of_another_platform_is_refused(self) -> None:
        write_archive(self.folder / "dist", "1.2.3", DARWIN_ARM64, self.stand_in("1.2.3", DARWIN_AMD64))
        self.assertIn("holds a program for darwin_amd64", self.call(PACK, "dist", exits=1))

    def test_it_does_not_guess_between_versions(self) -> None:
        self.archive("1.2.3")
        self.archive("1.3.0-rc.1")
        self.assertIn("1.2.3 and 1.3.0-rc.1", self.call(PACK, "dist", exits=1))

    def test_a_release_needs_all_platforms(self) -> None:
        self.archive()
        self.assertIn("dispat-1.2.3-darwin_arm64.tar.gz", self.call(PACK, "dist", "--release", "1.2.3", exits=1))

    def test_pip_takes_the_wheel_of_its_platform_and_on_windows_one_that_explains(self) -> None:
        for target in PLATFORMS:
            write_archive(self.folder / "dist", "1.2.3", target, self.stand_in("1.2.3", target))
        self.call(PACK, "dist", "--release", "1.2.3")
        for system in ["macosx_15_0_arm64", "win_amd64"]:
            local = ["--no-index", "--find-links=dist", "--only-binary=:all:"]
            self.call("pip", "--isolated", "install", *local, f"--platform={system}", f"--target={system}", "dispat")
        self.assertEqual((self.folder / "macosx_15_0_arm64/bin/dispat").read_bytes(), self.stand_in("", DARWIN_ARM64))
        self.assertIn("cargo install", self.call("win_amd64/bin/dispat", exits=1, PYTHONPATH="win_amd64"))
        on_windows = "import sys, dispat_unsupported as it; sys.platform = 'win32'; it.main()"
        self.assertIn("WSL", self.call("python3", "-c", on_windows, exits=1, cwd="win_amd64"))
