"""The script of the GitHub Action, against a server that answers as GitHub's pages of releases do."""

import contextlib
from pathlib import Path

from programs import DARWIN_ARM64, LINUX_AMD64, Platform

from .support import ROOT, Request, Sandboxed, write_archive

RELEASES = "/acme/dispat/releases"


class Action(Sandboxed):
    def setUp(self) -> None:
        super().setUp()
        self.latest = "/tag/v1.2.3"
        self.requests: list[str] = []
        self.outages = 0
        self.is_endless = False
        self.env |= {"GITHUB_SERVER_URL": self.serve(self.answer), "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
        self.env |= {"INPUT_REPOSITORY": "acme/dispat", "INPUT_VERSION": "latest"}
        self.env |= {name: str(self.write(name, "")) for name in ("GITHUB_PATH", "GITHUB_OUTPUT")}
        self.temp = self.folder / "runner temp"
        self.temp.mkdir()
        self.env["RUNNER_TEMP"] = str(self.temp)

    def answer(self, request: Request) -> None:
        self.requests.append(request.path)
        page = request.path.removeprefix(RELEASES)
        if self.outages:
            self.outages -= 1
            request.reply(503)
        elif page == "/latest":
            request.reply(302, location=RELEASES + self.latest)
        elif page == self.latest:
            request.reply(200)
        elif page.startswith("/download/"):
            request.reply(302, location=page.replace("/download/", "/assets/"))
        elif self.is_endless:
            request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            with contextlib.suppress(OSError):
                for _ in range(300):
                    request.wfile.write(bytes(1 << 20))
        elif (asset := self.folder / page.lstrip("/")).is_file():
            request.reply(200, asset.read_bytes())
        else:
            request.reply(404)

    def release(self, version: str, target: Platform = LINUX_AMD64, reports: str = "") -> Path:
        program = f"#!/bin/sh\necho 'dispat {reports or version} ({target.name})'\n"
        return write_archive(self.folder / f"assets/v{version}", version, target, program.encode())

    def installs(self, version: str, **variables: str) -> None:
        self.call("bash", ROOT / "packaging/action.sh", exits=0, cwd="", **variables)
        folder = (self.folder / "GITHUB_PATH").read_text().splitlines()[-1]
        self.assertIn(f"dispat {version} ", self.call(f"{folder}/dispat", "--version"))
        self.assertEqual((self.folder / "GITHUB_OUTPUT").read_text().splitlines()[-1], f"version={version}")

    def refuses(self, reason: str, **variables: str) -> str:
        said = self.call("bash", ROOT / "packaging/action.sh", exits=1, cwd="", **variables)
        self.assertRegex(said, f"::error::.*{reason}")
        self.assertEqual((self.folder / "GITHUB_PATH").read_text(), "")
        self.assertEqual(list(self.temp.iterdir()), [])
        return said

    def test_it_installs_the_latest_version_or_the_given_one(self) -> None:
        self.release("1.2.3")
        self.release("2.0.0-rc.1")
        self.installs("1.2.3")
        self.installs("2.0.0-rc.1", INPUT_VERSION="2.0.0-rc.1")
        self.installs("1.2.3", INPUT_VERSION="v1.2.3")

    def test_it_takes_the_archive_of_the_runner(self) -> None:
        self.release("1.2.3", DARWIN_ARM64)
        self.installs("1.2.3", RUNNER_OS="macOS", RUNNER_ARCH="ARM64")

    def test_it_outlasts_a_short_outage(self) -> None:
        self.release("1.2.3")
        self.outages = 1
        self.installs("1.2.3", INPUT_VERSION="1.2.3")

    def test_an_archive_that_does_not_match_its_checksum_is_not_installed(self) -> None:
        archive = self.release("1.2.3")
        for checksum in ["0" * 64, ""]:
            Path(f"{archive}.sha256").write_text(checksum)
            self.refuses("does not match its checksum")

    def test_an_archive_with_another_version_is_not_installed(self) -> None:
        self.release("1.2.3", reports="1.2.2")
        self.refuses("holds another dispat")

    def test_a_missing_release_is_named(self) -> None:
        self.refuses("the release v9.0.0", INPUT_VERSION="9.0.0")
        self.refuses("has to be public", INPUT_REPOSITORY="acme/private")
        self.latest = ""
        self.refuses("has no latest release")

    def test_a_download_is_bounded_even_if_its_size_is_not_stated(self) -> None:
        self.is_endless = True
        self.refuses("Cannot download")

    def test_bad_inputs_are_neither_used_nor_printed(self) -> None:
        for text in ["", "1.2", "1.2.3/../odd", "$(echo odd)", "1.2.3\nodd", "acme/dispat\nodd"]:
            self.assertNotIn("odd", self.refuses("'version'", INPUT_VERSION=text))
            self.assertNotIn("odd", self.refuses("'repository'", INPUT_REPOSITORY=text))
        self.assertEqual(self.requests, [])

    def test_a_runner_without_an_archive_is_told_what_to_use(self) -> None:
        self.refuses("WSL", RUNNER_OS="Windows")
        self.refuses("X64 or ARM64", RUNNER_ARCH="ARM")
