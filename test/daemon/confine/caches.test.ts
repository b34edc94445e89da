import { expect, test } from "vitest";
import { Regions } from "../../../daemon/confine/mounts.ts";
import { toolchainsOf } from "../../../daemon/confine/toolchains.ts";
import { addCaches } from "../../../daemon/confine/tools/caches.ts";
import { machineOf } from "../../../daemon/gate/places.ts";
import { scratch } from "../../support/scratch.ts";

function surveyed(files, env = {}) {
  const machine = scratch(files);
  const places = { ...machineOf(machine.env), root: machine.project };
  const toolchains = toolchainsOf({ HOME: machine.home, ...env }, places);
  const inHome = (paths) =>
    paths.filter((path) => path.startsWith(machine.home)).map((path) => path.slice(machine.home.length + 1));
  return { machine, toolchains, inHome };
}

test("where no overlay can be made, downloads get an empty folder and programs stay read-only", async () => {
  const { machine, toolchains } = surveyed({ "../.local/share/pnpm/store/a": "", "../.cargo/registry/a": "" });
  const regions = new Regions(toolchains.folders.map((path) => [path, { kind: "folder", access: "read" }]));
  await addCaches(regions, toolchains.caches, machine.path("../own"), { over: async () => undefined });
  const at = (path) => regions.at(machine.path(`../${path}`));
  expect(at(".local/share/pnpm/pnpm")).toEqual({ kind: "folder", access: "read" });
  for (const path of [".local/share/pnpm/store", ".cargo/registry", ".npm/_cacache"])
    expect(at(path)).toMatchObject({ access: "write", source: expect.stringContaining(machine.path("../own/")) });
});

test("a tool's settings move its folders and name its certificates", () => {
  const files = ["npm/cache/_cacache/a", "npm/global/lib/a", "gocode/pkg/mod/a", "maven/a", "company.pem"];
  const { toolchains, inHome } = surveyed({
    ...Object.fromEntries(files.map((name) => [`../${name}`, ""])),
    "../.npmrc": '\ufeffcache=~/npm/cache\r\nprefix = ${HOME}/npm/global\r\ncafile="~/company.pem"\r\n',
    "../.config/go/env": "GOPATH=~/gocode:/other\n",
    "../.m2/settings.xml": "<settings><localRepository>${user.home}/maven</localRepository></settings>",
  });
  expect(inHome(toolchains.folders).sort()).toEqual([
    "company.pem",
    "gocode/pkg/mod",
    "maven",
    "npm/cache/_cacache",
    "npm/global/lib",
  ]);
});

test.each(["GOPATH", "CARGO_HOME", "XDG_DATA_HOME", "JAVA_HOME", "PNPM_HOME", "GOMODCACHE"])(
  "%s set to the home folder does not open it",
  (name) => {
    const { machine, toolchains } = surveyed({ "../notes/diary": "" }, { [name]: "~/" });
    const whole = [...toolchains.folders, ...toolchains.caches.map(({ path }) => path)];
    expect(whole.filter((path) => machine.path("../notes").startsWith(path))).toEqual([]);
  },
);
