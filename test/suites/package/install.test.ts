// Installs the last commit as users do, outside the checkout. Needs npm to reach its registry.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { readText } from "../../../daemon/base/files.ts";
import { INSTALL_DIR, installedFile } from "../../../daemon/base/install.ts";
import { runHooked } from "../../support/host-shell.ts";
import { callHook, workflowStep } from "../../support/installed.ts";
import { canConfine } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const SLOW = { timeout: 600_000 };

const NEEDED = [
  /^(package\.json|README\.md|LICENSE)$/,
  /^dist\/.*\.([cm]?js|d\.ts)$/,
  /^dist\/bundles\/(LICENSES\.txt|\w+\.\d+\.bytecode)$/,
  /^dist\/(host-facts\.json|approver\/[\w.]+)$/,
  /^node_modules\/picocolors\//,
  /^docs\/[\w-]+\.md$/,
  /^shims\/[\w-]+\.pl$/,
  /^policies\/.*\.(toml|json|yaml)$/,
  /^proto\/(schemas|vectors)\/.*\.json$/,
  /^ops\/apparmor\/shiin-bwrap$/,
  /^ops\/(systemd|launchd)\/shiind\.\w+$/,
];

/** Runs npm with the developer's own registry settings, but a prefix inside the scratch machine. */
function installer(machine) {
  const downloads = join(machine.dir, "downloads");
  const prefix = join(machine.dir, "prefix");
  mkdirSync(downloads);
  const inherited = Object.entries(process.env).filter(([name]) => !/^npm_config_(global_|local_)?prefix$/i.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    npm_config_prefix: prefix,
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_better_sqlite3_local_prebuilds: offerCompiledSqlite(downloads),
  };
  machine.env.PATH = `${join(prefix, "bin")}${delimiter}${machine.env.PATH}`;
  const sh = (script, more = {}) =>
    execFileSync("bash", ["-ec", script], {
      cwd: downloads,
      env: { ...env, ...more },
      encoding: "utf8",
      stdio: "pipe",
    });
  return { sh, downloads, installed: join(prefix, "lib/node_modules/shiin") };
}

/** better-sqlite3 12 downloads its binding or spends minutes compiling it. This offers it the checkout's instead. */
function offerCompiledSqlite(folder) {
  const sqlite = installedFile("node_modules/better-sqlite3");
  const binding = "build/Release/better_sqlite3.node";
  const { version } = JSON.parse(readText(join(sqlite, "package.json")));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  if (existsSync(join(sqlite, binding))) execFileSync("tar", ["-czf", join(folder, name), "-C", sqlite, binding]);
  return folder;
}

async function expectProtection(machine, installed) {
  const shiin = (...args) => machine.run("shiin", args);
  expect(shiin("setup", "--host", "claude-code", "--yes")).toMatchObject({ status: 0, stderr: "" });
  expect(JSON.parse(shiin("daemon", "status", "--json").stdout).install).toBe(installed);
  expect(callHook(machine, "cat notes.txt")).toBe("allow");
  expect(callHook(machine, "cat .env")).toBe("deny");

  // Without a sandbox a script is held, and so a command that Shiin can read takes its place.
  const ran = await runHooked(machine, canConfine ? "sh change.sh" : "echo changed > notes.txt");
  expect(ran).toMatchObject({ decision: "allow", isConfined: canConfine, status: 0 });
  expect([machine.read("notes.txt"), ran.stdout.includes("hunter2")]).toEqual(["changed\n", false]);
  if (canConfine) expect(ran.stdout).toContain("KEY=");
  expect(shiin("undo", "--yes").status).toBe(0);
  expect(machine.read("notes.txt")).toBe("hello\n");

  // The MCP client is loaded only to sign in or out.
  expect(shiin("mcp", "logout", "https://mcp.example/").stdout).toContain("not signed in");
  expect(shiin("verify").status).toBe(0);
  expect(shiin("doctor").status).toBe(0);
  for (const program of ["shiind", "shiin-mcp-proxy"]) expect(machine.run(program, ["--help"]).status).toBe(0);
  expect(shiin("uninstall", "--all").status).toBe(0);
}

/** The page's block of commands that holds this text. */
function documented(page, text) {
  const blocks = [...readText(installedFile(page)).matchAll(/```sh\n([^`]*)\n```/g)].map(([, block]) => block);
  return blocks.find((block) => block.includes(text));
}

const FILES = { ".env": "KEY=hunter2\n", "change.sh": "cat .env; echo changed > notes.txt\n", "notes.txt": "hello\n" };

test("a clone installs by the quickstart's commands, and the package holds only what is needed", SLOW, async () => {
  const machine = scratch(FILES);
  const { sh, downloads, installed } = installer(machine);
  const clone = join(downloads, "shiin");
  execFileSync("git", ["clone", "--quiet", INSTALL_DIR, clone], { stdio: "pipe" });
  sh(`cd shiin\n${documented("docs/quickstart.md", "npm pack")}`);

  const files = sh("tar -tzf shiin/shiin-*.tgz")
    .trim()
    .replace(/^package\//gm, "")
    .split("\n");
  expect(files.filter((file) => !NEEDED.some((pattern) => pattern.test(file)))).toEqual([]);
  expect(readdirSync(join(installed, "node_modules"))).not.toContain("tsx");

  rmSync(downloads, { recursive: true });
  await expectProtection(machine, installed);
});

test("one command installs it from a git URL, as the README and the example workflow give it", SLOW, async () => {
  const machine = scratch(FILES);
  const { sh, installed } = installer(machine);
  const repository = join(machine.dir, "shiin.git");
  execFileSync("git", ["clone", "--quiet", "--bare", INSTALL_DIR, repository]);
  execFileSync("git", ["-C", repository, "branch", "--force", "release", "HEAD"]);
  const command = documented("README.md", "git+");
  expect([workflowStep("install"), documented("docs/quickstart.md", "git+")]).toEqual([command, command]);
  const said = sh(`${command} 2>&1`, { SHIIN_GIT_URL: `${pathToFileURL(repository)}#release` });
  // Two installs that unpack into one folder at once lose each other's files.
  expect(said).not.toContain("TAR_ENTRY_ERROR");
  expect(readdirSync(join(installed, "node_modules"))).not.toContain("tsx");
  await expectProtection(machine, installed);
});

test("the release's bill of materials lists exactly what runs", () => {
  const [manifest, lock] = ["package.json", "package-lock.json"].map((name) => readText(installedFile(name)));
  const machine = scratch({ "package.json": manifest, "package-lock.json": lock, "release/.keep": "" });
  installer(machine).sh(workflowStep("sbom", "workflows/release.yml"), { GITHUB_WORKSPACE: machine.project });

  const listed = JSON.parse(machine.read("release/shiin.cdx.json")).components.map(({ name }) => name);
  const locked = Object.entries(JSON.parse(lock).packages).filter(([path, { dev }]) => path && !dev);
  expect(new Set(listed)).toEqual(new Set(locked.map(([path]) => path.split("node_modules/").at(-1))));
});
