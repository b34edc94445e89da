// Toolchains, caches and package tools inside the real sandbox.
import { execFile } from "node:child_process";
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { promisify } from "node:util";
import { expect } from "vitest";
import { loopbackIdentity } from "../support/certificate.ts";
import { dependOnGreeting, startRegistry, startUpstream } from "../support/registry.ts";
import { confinedTest, runLine, runScript } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const SECRET = "fake-s3cret";
const QUIET_NPM = "audit=false\nfund=false\nupdate-notifier=false\nfetch-retries=0\n";
const INSTALL = `npm ci && node -p 'require("greeting")'`;

async function started(files = {}, policy = undefined) {
  const machine = scratch(files).enrol(policy);
  await machine.startDaemon();
  return machine;
}

function install(machine, path, code) {
  machine.write({ [path]: `#!/bin/sh\n${code}\n` });
  chmodSync(machine.path(path), 0o755);
}

confinedTest(
  "npm ci goes through the proxy to the registry that npm reports, and the real cache stays empty",
  async () => {
    const [machine, registry] = await Promise.all([started(), startRegistry()]);
    machine.write({ "../.npmrc": `${QUIET_NPM}registry=${registry.url}\n` });
    dependOnGreeting(machine, registry);
    expect(await runLine(machine, INSTALL)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("hello"),
      stderr: "",
    });
    expect(registry.requests).toHaveLength(1);
    expect(existsSync(machine.path("../.npm/_cacache"))).toBe(false);
    expect((await runLine(machine, "npm ci --offline")).status).toBe(0);

    // pnpm 10 asks as this does: with an agent for the proxy that keeps no connection open.
    machine.write({
      "pnpm.mjs": `import http from "node:http"; import { once } from "node:events";
      const proxy = new URL(process.env.http_proxy), agent = Object.assign(new http.Agent({ maxSockets: 50 }), { proxy });
      for (let count = 0; count < 5; count++) {
        const [answer] = await once(http.get(proxy, { agent, path: "${registry.url}/greeting" }), "response");
        await once(answer.resume(), "close");
      }`,
    });
    registry.connections = 0;
    expect(await runLine(machine, "node pnpm.mjs")).toMatchObject({ status: 0, stderr: "" });
    expect([registry.requests.length, registry.connections]).toEqual([6, 1]);
  },
);

confinedTest("a registry that only the project names is blocked", async () => {
  const [machine, registry] = await Promise.all([started(), startRegistry()]);
  machine.write({ "../.npmrc": `${QUIET_NPM}registry=http://127.0.0.2:1\n`, ".npmrc": `registry=${registry.url}\n` });
  dependOnGreeting(machine, registry);
  expect((await runLine(machine, "npm ci")).stderr).toContain(`blocked the connection to 127.0.0.2:${registry.port}`);
  expect(registry.requests).toEqual([]);
});

confinedTest(
  "an install that needs a token is told how to ask, and then finds what was installed outside",
  async () => {
    const machine = await started({ "../.npm/_cacache/index-v5/.keep": "" });
    const registry = await startRegistry({ address: "127.0.0.1", login: `Bearer ${SECRET}` });
    const login = `//127.0.0.1:${registry.port}/:_authToken=${SECRET}\n`;
    machine.write({ "../.npmrc": `${QUIET_NPM}registry=${registry.url}\n${login}` });
    dependOnGreeting(machine, registry);
    const refused = await runLine(machine, "npm ci");
    expect(refused.stderr).toMatch(new RegExp(`login for localhost:${registry.port}\\..*shiin outside -- COMMAND`));
    expect(registry.requests.map(({ login }) => login)).toEqual([undefined]);

    await promisify(execFile)("npm", ["ci"], { cwd: machine.project, env: machine.env });
    expect((await runLine(machine, INSTALL)).stdout).toContain("hello");
    expect(registry.requests).toHaveLength(2);
  },
);

confinedTest(
  "the person's own proxy is used, from a variable or a setting, and its password stays outside",
  async () => {
    const [machine, registry] = await Promise.all([started(), startRegistry()]);
    const identity = loopbackIdentity();
    const [plain, secure] = [await startUpstream(registry), await startUpstream(registry, identity)];
    const url = "http://127.0.0.3:9";
    dependOnGreeting(machine, registry, url);
    machine.write({
      "../.npmrc": `${QUIET_NPM}registry=${url}\nproxy=http://me:${SECRET}@${plain.authority}\n`,
      "../certificates/company.pem": identity.cert,
    });
    const fromSetting = await runScript(machine, `${INSTALL}; env; cat ~/.npmrc`);
    expect(plain.seen).toEqual([`GET ${url}/greeting/-/greeting-1.0.0.tgz me:${SECRET}`]);

    const env = {
      https_proxy: `https://me:${SECRET}@${secure.authority}`,
      NODE_EXTRA_CA_CERTS: machine.path("../certificates/company.pem"),
      MAVEN_OPTS: `-Xmx1g -Dhttps.proxyPassword=${SECRET}`,
    };
    registry.files["/"] = "hello";
    const fromVariable = await runScript(machine, `curl -sp ${url}; env; cat "$NODE_EXTRA_CA_CERTS"`, { env });
    expect(secure.seen).toEqual([`CONNECT 127.0.0.3:9 me:${SECRET}`]);
    expect(fromVariable.stdout).toContain(identity.cert);
    expect(fromVariable.stdout).toContain("MAVEN_OPTS=-Xmx1g ");
    for (const { stdout } of [fromSetting, fromVariable]) {
      expect(stdout).toContain("hello");
      expect(stdout).not.toContain(SECRET);
    }
  },
);

confinedTest("downloads show inside, old and new, and what is written there reaches no other project", async () => {
  const caches = [".cargo/registry", "go/pkg/mod", ".m2/repository", ".gradle/caches", ".local/share/pnpm/store"];
  const each = (name, text) => Object.fromEntries(caches.map((cache) => [`../${cache}/${name}`, text]));
  const machine = await started({ ...each("a/old", "old\n"), ...each("a/gone", ""), "../other/.keep": "" });
  const inEach = async (code, options = {}) =>
    (await runScript(machine, `for c in ${caches.join(" ")}; do cd ~/$c; ${code}; done`, options)).stdout;

  expect(await inEach("cat a/old a/new; echo mine > a/old; rm a/gone; mkdir b; echo mine > b/own")).toBe(
    "old\n".repeat(5),
  );
  machine.write({ ...each("a/new", "new\n"), ...each("b/new", "new\n") });
  expect(await inEach("cat a/* b/*")).toBe("new\nmine\nnew\nmine\n".repeat(5));
  for (const cache of caches) {
    expect(
      readdirSync(machine.path(`../${cache}`), { recursive: true })
        .sort()
        .join(" "),
    ).toBe("a a/gone a/new a/old b b/new");
    expect(machine.read(`../${cache}/a/old`)).toBe("old\n");
  }
  expect((await runLine(machine, "grep -r new ~/.cargo/registry/a")).stdout).toContain("a/new:new");
  expect((await runLine(machine, "cat $(echo ~/go/pkg/mod)/a/new")).stdout).toBe("new\n");

  rmSync(machine.path("../go/pkg/mod"), { recursive: true });
  machine.write({ "../go/pkg/mod/anew": "anew\n" });
  expect((await runScript(machine, "cat ~/go/pkg/mod/anew")).stdout).toBe("anew\n");

  const project = machine.path("../other");
  machine.shiin(["init"], { cwd: project });
  const other = { ...machine, project };
  expect((await runLine(other, "cat ~/.cargo/registry/a/old")).stdout).toBe("old\n");
});

confinedTest("a rule that hides part of a cache holds under its overlay", async () => {
  const rule = 'id = "private"\neffect = "deny"\naction_types = ["fs.*"]\nresources = ["~/.m2/repository/acme/**"]';
  const files = { "../.m2/repository/acme/lib": SECRET, "../.m2/repository/open/lib": "open" };
  const machine = await started(files, `version = 1\nextends = "standard"\n[[rule]]\n${rule}\n`);
  const { stdout } = await runScript(machine, "cd ~/.m2/repository; touch made && cat */lib");
  expect(stdout).toBe("open");
});

confinedTest("toolchains are found in the home folder and through their variables, without their secrets", async () => {
  const machine = await started({
    "../.nvm/versions/node/v18/bin/.keep": "",
    "../.nvm/versions/node/v18/etc/npmrc": `fund=false\n//npm.acme.test/:_authToken=${SECRET}\n`,
    "../envs/ml/conda-meta/state": `{"env_vars": {"API_TOKEN": "${SECRET}"}}`,
    "../envs/ml/etc/conda/activate.d/env_vars.sh": `export API_KEY=${SECRET}\n`,
    "../envs/ml/ssl/data": "conda\n",
    "../rust/cargo/credentials.toml": `[registry]\ntoken = "${SECRET}"\n`,
    "../rust/cargo/config.toml": `[registries.acme]\nindex = "sparse+https://cargo.acme.test/"\ntoken = "${SECRET}"\n`,
    "../rust/cargo/registry/crate": "crate\n",
    "../rust/notes": SECRET,
    "../gopath/pkg/mod/module": "module\n",
    "../gopath/src/other/main.go": SECRET,
    "../xdg/cache/node/corepack/pnpm": "corepack\n",
    "../xdg/cache/browser/cookies": SECRET,
    "../xdg/config/pip/pip.conf": `[global]\nindex-url = https://me:${SECRET}@pip.acme.test/simple\n`,
    "../xdg/data/uv/python/cpython/lib": "uv\n",
    "../xdg/data/uv/credentials/credentials.toml": SECRET,
    "../xdg/data/mise/installs/go/1/lib": "mise\n",
    "../.local/share/gem/credentials": SECRET,
  });
  install(machine, "../envs/ml/bin/ml", 'cat "$(dirname "$0")/../ssl/data"');
  install(machine, "../rust/cargo/bin/cargo", "echo cargo");
  const at = (path) => machine.path(`../${path}`);
  machine.write({
    "../code/tool/package.json": '{"bin": "dist/tool", "files": ["data/", "../"]}',
    "../code/tool/data/text": "linked\n",
    "../code/tool/notes": SECRET,
  });
  install(machine, "../code/tool/dist/tool", "cat ~/code/tool/data/text");
  symlinkSync(at("code/tool/dist/tool"), at("rust/cargo/bin/tool"));
  const env = {
    PATH: `${at("envs/ml/bin")}:${at("rust/cargo/bin")}:${machine.env.PATH}`,
    CARGO_HOME: at("rust/cargo"),
    GOPATH: at("gopath"),
    XDG_CACHE_HOME: at("xdg/cache"),
    XDG_CONFIG_HOME: at("xdg/config"),
    XDG_DATA_HOME: at("xdg/data"),
  };
  const script = `set -e; ml; cargo; tool; touch $CARGO_HOME/.package-cache $XDG_CACHE_HOME/made $GOPATH/pkg/made
    cat $CARGO_HOME/registry/crate $GOPATH/pkg/mod/module $XDG_CACHE_HOME/node/corepack/pnpm
    cat $XDG_DATA_HOME/{uv/python/cpython,mise/installs/go/1}/lib ~/.nvm/versions/node/v18/etc/npmrc
    cat $CARGO_HOME/config.toml $XDG_CONFIG_HOME/pip/pip.conf
    ! touch ~/.nvm/made ~/envs/ml/made $CARGO_HOME/bin/made; grep -rl ${SECRET} ~ --exclude-dir=scripts || echo none`;
  const { stdout } = await runScript(machine, script, { env });
  expect(stdout.split("\n").filter(Boolean)).toEqual([
    ...["conda", "cargo", "linked", "crate", "module", "corepack", "uv", "mise", "fund=false"],
    ...["[registries.acme]", 'index = "sparse+https://cargo.acme.test/"'],
    ...["[global]", "index-url = https://pip.acme.test/simple", "none"],
  ]);
  expect(readdirSync(machine.home, { recursive: true }).filter((name) => /^[^.].*made$|nvm.made/.test(name))).toEqual(
    [],
  );
});

confinedTest("a toolchain or setting that appears between two commands serves the second", async () => {
  const machine = await started();
  const look = async () => (await runScript(machine, "cat ~/.rustup/settings.toml ~/.npmrc")).stdout;
  expect(await look()).toBe("");
  machine.write({ "../.rustup/settings.toml": "stable\n", "../.npmrc": "fund=false\n" });
  expect(await look()).toBe("stable\nfund=false\n");
  machine.write({ "../.npmrc": "audit=false\n" });
  expect(await look()).toBe("stable\naudit=false\n");
});

confinedTest("a link in the project does not make a toolchain of what it leads to", async () => {
  const machine = await started({ "../notes/bin/diary": SECRET });
  symlinkSync(machine.path("../notes"), machine.path(".venv"));
  const env = { VIRTUAL_ENV: machine.path(".venv"), PATH: `${machine.path(".venv/bin")}:${machine.env.PATH}` };
  expect(await runScript(machine, "cat .venv/bin/diary ~/notes/bin/diary", { env })).toMatchObject({
    status: 1,
    stdout: "",
  });
});

confinedTest(
  "Node's fetch and https, which ignore proxy variables, reach what is allowed and can ask for the rest",
  async () => {
    const rule = 'id = "api"\neffect = "allow"\naction_types = ["net.connect"]\nhosts = ["api.acme.test"]';
    const machine = await started({}, `version = 1\nextends = "standard"\n[[rule]]\n${rule}\n`);
    const identity = loopbackIdentity();
    const [plain, secure] = [await startRegistry(), await startRegistry({ identity })];
    const [toPlain, toSecure] = [await startUpstream(plain), await startUpstream(secure)];
    plain.files["/"] = secure.files["/"] = "x".repeat(1 << 20);
    const run = (code, { authority }) => {
      machine.write({ "call.mjs": code });
      return runLine(machine, "node call.mjs", { env: { all_proxy: `http://${authority}` } });
    };
    const fetching = (host) => `console.log((await (await fetch("http://${host}/")).text()).length)`;
    expect(await run(fetching("api.acme.test"), toPlain)).toMatchObject({ status: 0, stdout: "1048576\n", stderr: "" });

    const trusting = `{ ca: ${JSON.stringify(identity.cert)}, checkServerIdentity: (name) => console.log(name) }`;
    const getting = `(await import("https")).get("https://api.acme.test/", ${trusting}, (got) => console.log(got.resume().statusCode))`;
    expect(await run(getting, toSecure)).toMatchObject({ status: 0, stdout: "api.acme.test\n200\n" });

    expect((await run(fetching("other.acme.test"), toPlain)).stderr).toContain(
      "blocked the connection to other.acme.test:80",
    );
    expect([...toPlain.seen, ...toSecure.seen]).toEqual(["CONNECT api.acme.test:80", "CONNECT api.acme.test:443"]);
  },
);

confinedTest("a version manager can rewrite its shims, for this project alone", async () => {
  const machine = await started({ "../.pyenv/shims/python": "real\n", "../.pyenv/version": "3\n" });
  const { stdout } = await runScript(
    machine,
    "cd ~/.pyenv; echo mine >> shims/python; echo 2 > version; cat shims/* version",
  );
  expect(stdout).toBe("real\nmine\n3\n");
  expect(machine.read("../.pyenv/shims/python")).toBe("real\n");
});

confinedTest("links left in the project's own folders neither stop a launch nor outlast the real ones", async () => {
  const machine = await started({ "../versions/1/bin/.keep": "1\n", "../versions/2/bin/.keep": "2\n" });
  const current = machine.path("../.local/state/current");
  machine.write({ "../.local/state/.keep": "" });
  const look = async (version) => {
    rmSync(current, { force: true });
    symlinkSync(machine.path(`../versions/${version}`), current);
    const env = { PATH: `${current}/bin:${machine.env.PATH}` };
    const code = `cat ${current}/bin/.keep; cd ~/.config; test -L pnpm || { mv pnpm moved; ln -s moved pnpm; }`;
    return runScript(machine, code, { env });
  };
  expect(await look(1)).toMatchObject({ status: 0, stdout: "1\n", stderr: "" });
  expect(await look(2)).toMatchObject({ status: 0, stdout: "2\n", stderr: "" });
});
