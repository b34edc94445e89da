// Acts as `systemctl --user` or `launchctl`: records each call, and runs the daemon as the installed unit says.
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const [program, ...args] = process.argv.slice(2);
const inHome = (name) => join(process.env.HOME, name);
const [pidFile, enabled] = [inHome("manager.pid"), inHome("manager.enabled")];
appendFileSync(inHome("manager.calls"), `${[program, ...args].join(" ")}\n`);

function launch([file, ...words], env, errors) {
  const child = spawn(file, words, { env, detached: true, stdio: ["ignore", "ignore", openSync(errors, "a")] });
  writeFileSync(pidFile, String(child.pid));
  child.unref();
}

function signal(name) {
  try {
    return process.kill(Number(readFileSync(pidFile, "utf8")), name);
  } catch {
    return false;
  }
}

function startUnit() {
  const unit = readFileSync(inHome(".config/systemd/user/shiind.service"), "utf8").replaceAll("%%", "%");
  const setting = (name) => new RegExp(`^${name}(.*)$`, "m").exec(unit)[1];
  const words = (name) =>
    setting(name)
      .match(/"(\\.|[^"])*"/g)
      .map((word) => JSON.parse(word));
  const env = Object.fromEntries(words("Environment=").map((word) => word.split(/=(.*)/, 2)));
  // With the real tool, the socket is handed over as systemd would hand it over.
  const socket = inHome(".shiin/runtime/shiind.sock");
  const passed = Object.keys(env).map((name) => `--setenv=${name}`);
  const activator = process.env.ACTIVATOR ? [process.env.ACTIVATOR, "--listen", socket, ...passed] : [];
  // The unit's own limits, under which the daemon must still be able to make a sandbox.
  process.umask(setting("UMask="));
  const limits =
    process.env.ACTIVATOR && setting("NoNewPrivileges=") === "yes" ? ["/usr/bin/setpriv", "--no-new-privs"] : [];
  launch([...limits, ...activator, ...words("ExecStart=")], env, setting("StandardError=append:"));
}

function startAgent(file) {
  const plist = readFileSync(file, "utf8");
  const texts = (pattern) =>
    [...pattern.exec(plist)[1].matchAll(/<\w+>([^<]*)</g)].map(([, text]) =>
      text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code)),
    );
  const pairs = texts(/EnvironmentVariables<\/key>\s*<dict>(.*)/);
  const env = Object.fromEntries(pairs.flatMap((name, at) => (at % 2 ? [] : [[name, pairs[at + 1]]])));
  launch(texts(/<array>(.*)/), env, texts(/StandardErrorPath<\/key>\s*(.*)/)[0]);
}

const VERBS = {
  systemctl: {
    enable: () => writeFileSync(enabled, ""),
    disable: () => rmSync(enabled),
    "is-enabled": () => existsSync(enabled),
    "is-active": () => signal(0),
    start: startUnit,
    stop: () => void signal("SIGTERM"),
  },
  launchctl: {
    print: (target) => !target.endsWith("/shiind") || signal(0),
    bootstrap: (_domain, file) => startAgent(file),
    bootout: () => signal("SIGTERM"),
  },
};

const [verb, ...operands] = args.filter((arg) => arg !== "--user");
const bootstraps = readFileSync(inHome("manager.calls"), "utf8").match(/ bootstrap /g)?.length;
if (verb === "bootstrap" && bootstraps <= Number(process.env.BUSY_BOOTSTRAPS)) {
  console.error("Bootstrap failed: 5: Input/output error");
  process.exitCode = 5;
} else if (verb === process.env.FAILING_VERB) {
  console.error("Failed to connect to bus");
  process.exitCode = 1;
} else if (VERBS[program][verb]?.(...operands) === false) {
  process.exitCode = 1;
}
