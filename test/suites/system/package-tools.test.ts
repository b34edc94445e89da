// Each real package tool installs from inside, with the registry and the proxy of its own settings and without their
// token. A tool that is not installed is skipped.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { archiveOf, dependOnGreeting, startRegistry, startUpstream } from "../../support/registry.ts";
import { confinedTest, runLine, runScript } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";

const SECRET = "fake-s3cret";
/** Only the test's own proxy is ever asked for this name. */
const HOST = "packages.acme.test";
const URL = `http://${HOST}`;
const MANAGERS = {
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  PYENV_ROOT: process.env.PYENV_ROOT ?? join(homedir(), ".pyenv"),
};

function zipOf(machine, folder, files) {
  machine.write(Object.fromEntries(Object.entries(files).map(([name, text]) => [`../${folder}/${name}`, text])));
  const code =
    "import sys, zipfile\nwith zipfile.ZipFile('../archive.zip', 'w') as z: [z.write(n) for n in sys.argv[1:]]";
  machine.run("python3", ["-c", code, ...Object.keys(files)], { cwd: machine.path(`../${folder}`) });
  return readFileSync(machine.path("../archive.zip"));
}

function publishWheel(machine, { files }) {
  const name = "greeting-1.0-py3-none-any.whl";
  files["/simple/greeting/"] = `<!DOCTYPE html><a href="/${name}">${name}</a>`;
  files[`/${name}`] = zipOf(machine, "wheel", {
    "greeting.py": "hello",
    "greeting-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
    "greeting-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "greeting-1.0.dist-info/RECORD": "",
  });
  machine.write({ "requirements.txt": "greeting\n" });
}

const forNpm = (proxy) => `registry=${URL}\nproxy=${proxy}\n//${HOST}/:_authToken=${SECRET}\nupdate-notifier=false\n`;

/** `setUp` publishes a package and writes the settings. `line` installs the package and prints what it holds. */
const TOOLS = {
  pnpm: {
    line: "pnpm install && cat node_modules/greeting/index.js",
    setUp(machine, registry, proxy) {
      dependOnGreeting(machine, registry, URL);
      machine.write({ "../.npmrc": forNpm(proxy) });
    },
  },
  yarn: {
    line: "yarn install && cat node_modules/greeting/index.js",
    setUp(machine, registry, proxy) {
      dependOnGreeting(machine, registry, URL);
      machine.write({
        "../.yarnrc": `registry "${URL}"\nproxy "${proxy}"\ndisable-self-update-check true\n`,
        ".npmrc": `//${HOST}/:_authToken=\${NPM_TOKEN}\n`,
      });
      return { NPM_TOKEN: SECRET };
    },
  },
  pip3: {
    line: "pip3 install --target out -r requirements.txt && cat out/greeting.py",
    setUp(machine, registry, proxy) {
      publishWheel(machine, registry);
      const index = `index-url = http://me:${SECRET}@${HOST}/simple\ntrusted-host =\n    ${HOST}`;
      machine.write({
        "../.config/pip/pip.conf": `[global]\n${index}\nproxy = ${proxy}\ndisable-pip-version-check = true\n`,
      });
    },
  },
  uv: {
    line: "uv pip install --python python3 --target out -r requirements.txt && cat out/greeting.py",
    setUp(machine, registry, proxy) {
      publishWheel(machine, registry);
      machine.write({
        "../.config/uv/uv.toml": `[[index]]\nurl = "http://me:${SECRET}@${HOST}/simple"\ndefault = true\n`,
      });
      return { HTTP_PROXY: proxy, UV_PYTHON_DOWNLOADS: "never" };
    },
  },
  cargo: {
    line: "cargo fetch && cat ~/.cargo/registry/src/*/greeting-1.0.0/src/lib.rs",
    setUp(machine, { files }, proxy) {
      const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
      const crate = archiveOf(machine, "greeting-1.0.0", {
        "Cargo.toml": manifest("greeting"),
        "src/lib.rs": "// hello",
      });
      const cksum = createHash("sha256").update(crate).digest("hex");
      files["/config.json"] = JSON.stringify({ dl: URL });
      files["/gr/ee/greeting"] = JSON.stringify({ name: "greeting", vers: "1.0.0", deps: [], features: {}, cksum });
      files["/greeting/1.0.0/download"] = crate;
      const source = `[source.crates-io]\nreplace-with = "my-proxy"\n[registries.my-proxy]\nindex = "sparse+${URL}/"`;
      machine.write({
        "../.cargo/config.toml": `${source}\ntoken = "${SECRET}"\n[http]\nproxy = "${proxy}"\n`,
        "Cargo.toml": `${manifest("app")}[dependencies]\ngreeting = "1"\n`,
        "src/lib.rs": "",
      });
    },
  },
  go: {
    line: "go mod download && cat $(go env GOMODCACHE)/acme.test/greeting@v1.0.0/greeting.go",
    setUp(machine, { files }, proxy) {
      const at = "/acme.test/greeting/@v/v1.0.0";
      files[`${at}.info`] = '{"Version": "v1.0.0"}';
      files[`${at}.mod`] = "module acme.test/greeting\n";
      files[`${at}.zip`] = zipOf(machine, "module", { "acme.test/greeting@v1.0.0/greeting.go": "package hello" });
      machine.write({
        "../.config/go/env": `GOPROXY=http://${HOST}\nGOSUMDB=off\nGOFLAGS=-modcacherw\nGOTOOLCHAIN=local\n`,
        "go.mod": "module app\ngo 1.18\nrequire acme.test/greeting v1.0.0\n",
      });
      return { HTTP_PROXY: proxy };
    },
  },
  mvn: {
    line: "mvn -B validate && cat ~/.m2/repository/acme/greeting/1/greeting-1.pom",
    setUp(machine, { files }, proxy) {
      const id = "<groupId>acme</groupId><artifactId>greeting</artifactId><version>1</version>";
      const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}<packaging>pom</packaging></project>`;
      files["/acme/greeting/1/greeting-1.pom"] = pom(`${id}<name>hello</name>`);
      const login = `<username>me</username><password>${SECRET}</password>`;
      machine.write({
        "../.m2/settings.xml": `<settings>
          <mirrors><mirror><id>acme</id><mirrorOf>*</mirrorOf><url>${URL}</url></mirror></mirrors>
          <servers><server><id>acme</id>${login}</server></servers>
          <proxies><proxy><host>127.0.0.1</host><port>${proxy.split(":").at(-1)}</port>${login}</proxy></proxies>
        </settings>`,
        "pom.xml": pom(`<parent>${id}<relativePath/></parent><artifactId>app</artifactId>`),
      });
      return { MAVEN_OPTS: `-Duser.home=${machine.home}` };
    },
  },
};

const isInstalled = (tool) => spawnSync("/bin/sh", ["-c", `command -v ${tool}`]).status === 0;

async function prepared(tool) {
  const machine = scratch().enrol();
  const [registry] = await Promise.all([startRegistry(), machine.startDaemon()]);
  const { authority } = await startUpstream(registry);
  const env = { ...MANAGERS, ...TOOLS[tool].setUp(machine, registry, `http://me:${SECRET}@${authority}`) };
  return { machine, registry, env };
}

describe.each(Object.keys(TOOLS))("%s", (tool) => {
  describe.runIf(isInstalled(tool))("inside", () => {
    confinedTest("installs from its own registry through its own proxy, with no login", async () => {
      const { machine, registry, env } = await prepared(tool);
      const { status, stdout, stderr } = await runLine(machine, TOOLS[tool].line, { env });
      expect(status, stdout + stderr).toBe(0);
      expect(stdout).toContain("hello");
      expect(stderr).not.toContain("shiin:");
      expect(registry.requests.filter(({ login }) => login?.replace("Bearer", "").trim())).toEqual([]);
      expect((await runScript(machine, `env; grep -r ${SECRET} ~/.[a-z]*`, { env })).stdout).not.toContain(SECRET);
    });
  });
});

describe.runIf(isInstalled("pnpm"))("pnpm", () => {
  confinedTest("keeps its store out of the project, and in the place that an install outside would use", async () => {
    const { machine, env } = await prepared("pnpm");
    machine.write({ "web/package.json": machine.read("package.json") });
    expect((await runLine(machine, "cd web && pnpm install", { env })).status).toBe(0);
    const store = machine.run("pnpm", ["store", "path"], { cwd: machine.path("web") }).stdout.trim();
    expect(machine.read("web/node_modules/.modules.yaml")).toContain(store);
    expect(existsSync(machine.path(".pnpm-store"))).toBe(false);
  });
});
