"""The npm launcher passes on arguments, streams, signals and the exit status, in both of its ways to start dispat."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from signal import SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGSTOP, SIGTERM, SIGTSTP, Signals

from .support import HOST, PATIENCE, ROOT, Sandboxed

PLATFORM_PACKAGE = f"node_modules/dispat-{HOST.npm}"
# It prints its id, and then as many signals as its argument says.
LISTENER = f"""#!{sys.executable}
import os, sys
from signal import *
heard = [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
pthread_sigmask(SIG_BLOCK, heard)
print(os.getpid(), flush=True)
for _ in range(int(sys.argv[1])):
    print(Signals(sigtimedwait(heard, {PATIENCE}).si_signo).name, flush=True)
sys.exit(7)
"""


def is_stopped(pid: int) -> bool:
    return "(stopped)" in Path(f"/proc/{pid}/status").read_text()


def has_taken_its_signals(pid: int) -> bool:
    return "ShdPnd:\t0000000000000000" in Path(f"/proc/{pid}/status").read_text()


class Installed(Sandboxed):
    def setUp(self) -> None:
        super().setUp()
        for source, package in [("launcher", "node_modules/dispat"), (HOST.npm, PLATFORM_PACKAGE)]:
            shutil.copytree(ROOT / "packaging/npm" / source, self.folder / package)
        self.launcher = self.folder / "node_modules/dispat/dispat.js"
        self.install("#!/bin/sh\n")

    def install(self, program: str) -> None:
        self.write(f"{PLATFORM_PACKAGE}/dispat", program).chmod(0o755)

    def node(self, first: str) -> list[str | Path]:
        return ["node", "--require", self.write("first.js", first), self.launcher]


class Refusals(Installed):
    def test_windows_is_sent_to_wsl(self) -> None:
        windows = self.node("Object.defineProperty(process, 'platform', { value: 'win32' })")
        self.assertIn("inside WSL", self.call(*windows, exits=1))

    def test_another_processor_is_sent_to_the_sources(self) -> None:
        said = self.call(*self.node("Object.defineProperty(process, 'arch', { value: 's390x' })"), exits=1)
        self.assertRegex(said, "(?s)no dispat for linux-s390x.*cargo install")

    def test_a_linux_without_glibc_is_named(self) -> None:
        self.assertIn("with glibc", self.call(*self.node("require('node:fs').existsSync = () => false"), exits=1))

    def test_a_missing_package_is_named(self) -> None:
        shutil.rmtree(self.folder / PLATFORM_PACKAGE)
        self.assertRegex(self.call(self.launcher, exits=1), f"(?s)dispat-{HOST.npm}.*not installed.*--omit=optional")

    def test_the_program_of_another_version_is_not_run(self) -> None:
        self.write(f"{PLATFORM_PACKAGE}/package.json", '{"version": "0.0.1"}')
        self.assertIn("has version 0.0.1", self.call(self.launcher, exits=1))

    def test_a_program_that_may_not_be_run_is_named(self) -> None:
        (self.folder / PLATFORM_PACKAGE / "dispat").chmod(0o644)
        self.assertIn("EACCES", self.call(self.launcher, exits=1))


class WithExecve(Installed):
    def command(self) -> list[str | Path]:
        """Bun has `process.execve`, whatever the age of this machine's Node."""
        return ["bun", "--no-install", self.launcher]

    def start(self, *args: str) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        launcher = subprocess.Popen(
            [*self.command(), *args], cwd=self.folder, env=self.env, stdin=pipe, stdout=pipe, text=True, process_group=0
        )
        self.enterContext(launcher)
        self.addCleanup(launcher.kill)
        return launcher

    def line(self, launcher: "subprocess.Popen[str]") -> str:
        assert launcher.stdout
        return launcher.stdout.readline().strip()

    def test_arguments_streams_and_the_exit_status_pass_through(self) -> None:
        self.install('#!/bin/sh\nprintf "[%s]" "$@"; cat; exit 3\n')
        launcher = self.start("a b", "", "$HOME", "--version")
        self.assertEqual(launcher.communicate("input", PATIENCE)[0], "[a b][][$HOME][--version]input")
        self.assertEqual(launcher.returncode, 3)

    def test_death_by_a_signal_shows_as_that(self) -> None:
        for signal in [SIGTERM, SIGKILL]:
            self.install(f"#!/bin/sh\nkill -{signal.value} $$\n")
            self.call(*self.command(), exits=-signal)

    def arrives_once(self, send: Callable[[int, int], None], signal: Signals) -> None:
        launcher = self.start("3")
        program = int(self.line(launcher))
        # Two copies that arrive together count as one. So the launcher is held back until the
        # program has taken any copy that came to it directly.
        launcher.send_signal(SIGSTOP)
        self.wait_until(lambda: is_stopped(launcher.pid))
        send(launcher.pid, signal)
        self.wait_until(lambda: program == launcher.pid or has_taken_its_signals(program))
        launcher.send_signal(SIGCONT)
        self.assertEqual(self.line(launcher), signal.name)
        # A second copy would show in the place of one of these.
        for _ in range(2):
            launcher.send_signal(SIGQUIT)
            self.assertEqual(self.line(launcher), "SIGQUIT")
        self.assertEqual(launcher.wait(PATIENCE), 7)

    def test_a_signal_to_the_launcher_or_to_its_group_arrives_once(self) -> None:
        self.install(LISTENER)
        for send in [os.kill, os.killpg]:
            for signal in [SIGINT, SIGTERM, SIGHUP]:
                self.arrives_once(send, signal)

    def test_the_program_does_not_outlive_a_killed_launcher(self) -> None:
        self.install(LISTENER)
        for send in [os.kill, os.killpg]:
            launcher = self.start("1")
            self.line(launcher)
            send(launcher.pid, SIGKILL)
            # The output ends when the last process that holds it has gone.
            self.assertIn(launcher.communicate(timeout=PATIENCE / 2)[0], ["", "SIGTERM\n"])

    def test_the_program_is_suspended_and_resumed_with_the_launcher(self) -> None:
        self.install(LISTENER)
        launcher = self.start("1")
        both = [int(self.line(launcher)), launcher.pid]
        os.killpg(launcher.pid, SIGTSTP)
        self.wait_until(lambda: all(map(is_stopped, both)))
        os.killpg(launcher.pid, SIGCONT)
        self.wait_until(lambda: not any(map(is_stopped, both)))
        launcher.terminate()
        self.assertEqual(launcher.wait(PATIENCE), 7)

    def test_an_interrupted_release_returns_its_lock(self) -> None:
        program = self.folder / PLATFORM_PACKAGE / "dispat"
        program.unlink()
        program.symlink_to(os.environ["DISPAT"])
        scripts = {"wait": f'touch "$HOME/started"; sleep {PATIENCE}'}
        config = {"packages": {"ui": {"path": "."}}, "flow": {"build": "wait"}, "scripts": scripts}
        self.write("shop/dispat.json", json.dumps(config))
        self.call("git", "init", "--bare", "origin.git")
        commit = "git init; git add .; git commit -m 'feat(ui): tabs'; git remote add origin ../origin.git"
        self.call("sh", "-ec", f"{commit}; git push origin main", cwd="shop")

        launcher = self.start("release", "--root", "shop")
        self.wait_until(lambda: (self.folder / "started").exists() or launcher.poll() is not None)
        self.assertIn("lock", self.call("git", "tag", cwd="origin.git"))
        os.killpg(launcher.pid, SIGINT)
        launcher.communicate(timeout=PATIENCE)
        self.assertEqual((launcher.returncode, self.call("git", "tag", cwd="origin.git")), (1, ""))


class WithoutExecve(WithExecve):
    def command(self) -> list[str | Path]:
        return self.node("delete process.execve")
