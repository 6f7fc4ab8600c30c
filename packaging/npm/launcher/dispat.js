#!/usr/bin/env node
// Starts the dispat program that the package for this platform carries.
//
// dispat returns its locks when it is signalled. So each signal has to reach it, and only once, and it
// must not go on releasing after the process that its caller knows of has gone.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { constants } = require("node:os");
const path = require("node:path");
const launcher = require("./package.json");

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];
// The programs for Linux are started by glibc's loader, which has one fixed path on each processor.
const LOADERS = {
  "linux-arm64": "/lib/ld-linux-aarch64.so.1",
  "linux-x64": "/lib64/ld-linux-x86-64.so.2",
};
const FROM_SOURCE = "Build dispat from its sources with `cargo install --locked --path .`.";

function fail(problem, remedy) {
  console.error(`error: ${problem}\n\nhint: ${remedy}`);
  process.exit(1);
}

function findProgram() {
  const platform = `${process.platform}-${process.arch}`;
  if (process.platform === "win32") {
    fail("dispat does not run on Windows itself", "Install and run it inside WSL.");
  }
  if (!PLATFORMS.includes(platform)) {
    fail(`this package has no dispat for ${platform}`, FROM_SOURCE);
  }
  if (platform in LOADERS && !fs.existsSync(LOADERS[platform])) {
    fail("this package needs a Linux with glibc", `Use one such as Debian. Or: ${FROM_SOURCE}`);
  }

  const name = `${launcher.name}-${platform}`;
  const reinstall =
    "Install again on this machine, with optional dependencies: leave out --omit=optional, " +
    "--no-optional and --ignore-optional, and do not copy node_modules from another system.";
  let manifest;
  try {
    manifest = require.resolve(`${name}/package.json`);
  } catch {
    fail(`the package ${name}, which carries dispat, is not installed`, reinstall);
  }
  const { version } = require(manifest);
  if (version !== launcher.version) {
    fail(`the package ${name} has version ${version}, and not ${launcher.version}`, reinstall);
  }
  const program = path.join(path.dirname(manifest), "dispat");
  try {
    fs.accessSync(program, fs.constants.X_OK);
  } catch (error) {
    fail(`cannot run ${program} (${error.code})`, reinstall);
  }
  return program;
}

// For a Node before 22.15, which cannot hand its process over to another program.
function supervise(program, args) {
  // A terminal and `kill -- -<group>` signal a whole process group. In our group, dispat would get such
  // a signal once from them and once from us. So it gets a session of its own, and hears only from us.
  let child;
  for (const signal of ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGCONT"]) {
    process.on(signal, () => child.kill(signal));
  }
  process.on("SIGTSTP", () => {
    child.kill("SIGSTOP");
    process.kill(process.pid, "SIGSTOP");
  });

  // SIGKILL cannot be passed on. The guard notices that its input ends early, and has dispat stop.
  const script = 'read -r pid && ! read -r _ && kill -TERM "$pid" && kill -CONT "$pid"';
  const guard = spawn("/bin/sh", ["-c", script], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  guard.on("error", (error) => fail(`cannot run /bin/sh (${error.code})`, "Use Node 22.15 or later."));
  if (guard.pid === undefined) return;
  // A guard that somebody has killed must not cost us dispat's exit status.
  guard.stdin.on("error", () => {});

  child = spawn(program, args, { detached: true, stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run ${program} (${error.code})`, FROM_SOURCE));
  if (child.pid === undefined) return;
  guard.stdin.write(`${child.pid}\n`);

  child.on("exit", (code, signal) => {
    guard.stdin.end("ended\n", () => {
      if (signal) {
        process.removeAllListeners(signal);
        process.kill(process.pid, signal);
      }
      // Node survives a few signals, such as SIGPIPE. This is how a shell reports them.
      process.exit(code ?? 128 + constants.signals[signal]);
    });
  });
}

const program = findProgram();
const args = process.argv.slice(2);
if (process.execve) {
  process.execve(program, [program, ...args], process.env);
} else {
  supervise(program, args);
}
