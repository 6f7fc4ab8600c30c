"""dispat's own dispat.yaml, released to Verdaccio, to an index and to a forge on loopback.

Stand-ins take the place of the four programs. `cargo publish` and the look-up on crates.io are replaced.
"""

import email
import json
import os
import re
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path
from typing import Any

from programs import PLATFORMS

from .support import HOST, PATIENCE, ROOT, Request, Sandboxed, write_archive

CRATES = ["", "core", "adapters", "adapters/http", "adapters/s3"]
NPM_PACKAGES = ["dispat", *(f"dispat-{target.npm}" for target in PLATFORMS)]
CONFIG = """
$ref: real.yaml
scripts:
  $ref: scripts.yaml
  lock: "true"
  publishCrate: echo "$CRATE $DISPAT_NEW_VERSION" >>"$HOME/crates"
  hasCrate: grep -qxF "$CRATE $DISPAT_NEW_VERSION" "$HOME/crates"
"""
VERDACCIO = """
storage: storage
web: {enable: false}
auth: {htpasswd: {file: users, algorithm: sha1}}
packages:
  'REFUSED': {access: $all, publish: nobody}
  '**': {access: $all, publish: $authenticated}
"""


class Release(Sandboxed):
    def setUp(self) -> None:
        super().setUp()
        self.wheels: dict[str, bytes] = {}
        self.refused_wheel = "nothing"
        self.is_index_down = False
        self.index = self.serve(self.answer_as_index)
        self.env |= {"UV_PUBLISH_URL": f"{self.index}/legacy/", "UV_PUBLISH_TOKEN": "a token"}
        self.assets: list[str] = []
        self.forge = self.serve(self.answer_as_forge)
        self.env |= {"GITHUB_API_URL": self.forge, "GITHUB_REPOSITORY": "acme/dispat", "GITHUB_TOKEN": "a-token"}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = probe.getsockname()
        self.registry = "http://{}:{}".format(*self.address)
        self.make_repository()

    def answer_as_index(self, request: Request) -> None:
        if self.is_index_down:
            request.reply(503)
        elif request.command == "POST":
            form = email.message_from_bytes(
                f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.body()
            )
            ((name, wheel),) = [
                (name, part.get_payload(decode=True)) for part in form.walk() if (name := part.get_filename())
            ]
            assert isinstance(wheel, bytes)
            if name in self.wheels or self.refused_wheel in name:
                return request.reply(400)
            self.wheels[name] = wheel
            request.reply(200)
        elif request.path == "/simple/dispat/" and self.wheels:
            request.reply(200, "".join(f'<a href="/{name}">{name}</a>\n' for name in self.wheels).encode())
        elif request.path[1:] in self.wheels:
            request.reply(200, self.wheels[request.path[1:]])
        else:
            request.reply(404)

    def answer_as_forge(self, request: Request) -> None:
        request.body()
        route = f"{request.command} {request.path.removeprefix('/repos/acme/dispat')}"
        release = {"id": 1, "draft": True, "assets": [], "upload_url": f"{self.forge}/upload{{?name,label}}"}
        if route.startswith("POST /upload?name="):
            self.assets.append(route.partition("=")[2])
            request.reply(201, b"{}")
        elif route.startswith(("POST /releases", "PATCH /releases")):
            request.reply(201 if request.command == "POST" else 200, json.dumps(release).encode())
        elif route.startswith("GET /releases?"):
            request.reply(200, b"[]")
        else:
            request.reply(200 if route == "GET " else 404, b"{}")

    def start_verdaccio(self, refused: str = "nothing") -> "subprocess.Popen[bytes]":
        config = self.write("verdaccio.yaml", VERDACCIO.replace("REFUSED", refused))
        log = self.enterContext((self.folder / "verdaccio.log").open("w"))
        command = ["verdaccio", "--config", str(config), "--listen", self.registry]
        server = self.enterContext(subprocess.Popen(command, env=self.env, stdout=log, stderr=log))
        self.addCleanup(server.kill)

        def listens() -> bool:
            self.assertIsNone(server.poll(), Path(log.name).read_text())
            with socket.socket() as client:
                return client.connect_ex(self.address) == 0

        self.wait_until(listens)
        return server

    def sign_up(self, user: str) -> None:
        body = json.dumps({"name": user, "password": "a password"}).encode()
        url = f"{self.registry}/-/user/org.couchdb.user:{user}"
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"}, method="PUT")
        with urllib.request.urlopen(request, timeout=PATIENCE) as answer:
            self.log_in(json.load(answer)["token"])

    def log_in(self, token: str) -> None:
        login = f"{self.registry.removeprefix('http:')}/:_authToken={token}"
        quiet = "audit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0"
        self.write(".npmrc", f"registry={self.registry}/\n{login}\n{quiet}\n")

    def npm_entry(self, name: str) -> Any:
        with urllib.request.urlopen(f"{self.registry}/{name}", timeout=PATIENCE) as answer:
            return json.load(answer)

    def npm_names(self) -> list[str]:
        return sorted({path.parent.name for path in self.folder.glob("storage/*/*.tgz")})

    def make_repository(self) -> None:
        self.source = self.folder / "source"
        shutil.copytree(ROOT / "packaging", self.source / "packaging")
        for name in [".gitignore", "Cargo.lock", "LICENSE", *(os.path.join(crate, "Cargo.toml") for crate in CRATES)]:
            self.write(self.source / name, (ROOT / name).read_text())
        # The history starts from nothing, whichever version dispat has reached.
        current = json.loads((ROOT / "packaging/npm/launcher/package.json").read_bytes())["version"]
        for manifest in [self.source / "Cargo.toml", *self.source.glob("packaging/npm/*/package.json")]:
            manifest.write_text(manifest.read_text().replace(f'"{current}"', '"0.0.0"'))
        real, scripts = (ROOT / "dispat.yaml").read_text().split("\nscripts:\n")
        files = {"dispat.yaml": CONFIG, "real.yaml": real, "scripts.yaml": scripts, "cli/main.rs": ""}
        for name, text in files.items():
            self.write(self.source / name, text)
        self.write("crates", "")
        self.call("git", "init", "--bare", "origin.git")
        self.call("sh", "-ec", "git init; git remote add origin ../origin.git", cwd="source")
        self.commit("feat!: everything")

    def commit(self, message: str) -> None:
        self.call(
            "sh", "-ec", 'git add --all; git commit --allow-empty -m "$0"; git push origin main', message, cwd="source"
        )

    def fresh_clone(self) -> None:
        shutil.rmtree(self.source)
        self.call("git", "clone", "origin.git", "source")

    def build(self) -> str:
        """Does as the workflow `build`, and gives the version that Cargo would have compiled in."""
        self.fresh_clone()
        for step in ["autoversion", "changelog"]:
            self.call(os.environ["DISPAT"], step, cwd="source")
        (version,) = re.findall(r'^version = "(.*)"', (self.source / "Cargo.toml").read_text(), re.MULTILINE)
        self.fresh_clone()
        for target in PLATFORMS:
            write_archive(self.source / "target/dist", version, target, self.stand_in(version, target))
        return str(version)

    def release(self, exits: int = 0) -> str:
        return self.call(os.environ["DISPAT"], "release", "--log-format=json", cwd="source", exits=exits)

    def installs_with_every_tool(self, version: str) -> None:
        self.write(".yarnrc", f'registry "{self.registry}"\ndisable-self-update-check true\n')
        berry = {"npmRegistryServer": self.registry, "unsafeHttpWhitelist": ["127.0.0.1"], "enableScripts": False}
        self.write(".yarnrc.yml", json.dumps(berry | {"enableTelemetry": False, "npmMinimalAgeGate": 0}))
        index = f"--index-url={self.index}/simple"
        python = (
            f"python3 -m venv --without-pip env; pip --python env install --disable-pip-version-check {index} dispat"
        )
        for tool, install, program in [
            ("npm", "npm install --ignore-scripts dispat", "node_modules/.bin/dispat"),
            ("pnpm", "pnpm add --ignore-scripts dispat", "node_modules/.bin/dispat"),
            ("yarn", "yarn add --ignore-scripts dispat", "node_modules/.bin/dispat"),
            ("berry", "yarn-berry add dispat", "yarn-berry dispat"),
            ("bun", f"bun add --ignore-scripts --registry={self.registry} dispat", "bun --bun run --silent dispat"),
            ("pip", python, "env/bin/dispat"),
            ("uv", f"uv tool install --no-python-downloads {index} dispat", "../.local/bin/dispat"),
        ]:
            with self.subTest(tool):
                self.write(f"{tool}/package.json", '{"private": true}')
                self.call("sh", "-ec", install, cwd=tool)
                self.assertEqual(self.call("sh", "-ec", program, cwd=tool), f"dispat {version} ({HOST.name})")
        self.assertEqual([it.name for it in self.folder.glob("npm/node_modules/dispat-*")], [f"dispat-{HOST.npm}"])

    def test_a_release_that_fails_half_way_is_finished_and_a_beta_stays_out_of_the_way(self) -> None:
        verdaccio = self.start_verdaccio(refused="dispat-darwin-x64")
        self.sign_up("acme")
        self.refused_wheel = "macosx"
        self.assertEqual(self.build(), "1.0.0")
        self.release(exits=1)
        self.assertEqual(self.npm_names(), ["dispat-darwin-arm64", "dispat-linux-arm64", "dispat-linux-x64"])
        self.assertEqual(len(self.wheels), 2)
        self.assertEqual((self.call("git", "tag", cwd="origin.git"), self.assets), ("", []))

        verdaccio.kill()
        verdaccio.wait()
        self.start_verdaccio()
        self.refused_wheel = "nothing"
        self.assertEqual(self.build(), "1.0.0")
        self.release()
        self.assertEqual(self.npm_names(), sorted(NPM_PACKAGES))
        self.assertEqual(list(self.wheels)[4:], ["dispat-1.0.0-py3-none-any.whl"])
        self.assertEqual(len((self.folder / "crates").read_text().splitlines()), len(CRATES))
        self.assertEqual(self.call("git", "tag", cwd="origin.git"), "v1.0.0")
        archives = [f"dispat-1.0.0-{target.name}.tar.gz{end}" for target in PLATFORMS for end in ("", ".sha256")]
        self.assertCountEqual(self.assets, archives)
        self.assertEqual(self.call("git", "status", "--porcelain", cwd="source"), "")
        # With nothing due, the workflow passes and publishes nothing.
        self.assertEqual(self.build(), "1.0.0")
        self.release()

        self.commit("feat(core)%beta: something new")
        self.assertEqual(self.build(), "1.1.0-beta.0")
        self.release()
        for name in NPM_PACKAGES:
            self.assertEqual(self.npm_entry(name)["dist-tags"], {"latest": "1.0.0", "beta": "1.1.0-beta.0"})
        needs = self.npm_entry("dispat")["versions"]["1.1.0-beta.0"]["optionalDependencies"]
        self.assertEqual(needs, dict.fromkeys(NPM_PACKAGES[1:], "1.1.0-beta.0"))
        self.assertEqual(len([name for name in self.wheels if name.startswith("dispat-1.1.0b0-")]), 5)
        self.installs_with_every_tool("1.0.0")

        verify = ROOT / "packaging/pypi.py"
        self.call(verify, "verify", "1.0.0", exits=0)
        self.call(verify, "verify", "1.1.0", exits=1)
        self.is_index_down = True
        self.call(verify, "verify", "1.1.0", exits=2)

    def test_nothing_is_published_with_programs_of_another_version_or_under_a_name_of_others(self) -> None:
        # Verdaccio keeps no owners.
        pages = {
            "/-/whoami": {"username": "acme"},
            "/dispat": {"maintainers": [{"name": "acme-other", "email": "b@example.invalid"}]},
            "/dispat-linux-x64": {"maintainers": [{"name": "acme", "email": "a@example.invalid"}]},
        }
        self.registry = self.serve(
            lambda it: it.reply(200 if it.path in pages else 404, json.dumps(pages.get(it.path, {})).encode())
        )
        self.log_in("a-token")

        for target in PLATFORMS:
            write_archive(self.source / "target/dist", "0.0.0", target, self.stand_in("0.0.0", target))
        self.assertIn("lacks dispat-1.0.0-linux_amd64.tar.gz", self.release(exits=1))
        self.build()
        self.assertEqual(re.findall(r"([\w-]+) belongs to somebody else", self.release(exits=1)), ["dispat"])
        self.assertEqual(((self.folder / "crates").read_text(), self.wheels), ("", {}))
