// Patterns that reach their files through symlinks, on the real disk.
import { mkdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { DOCUMENT_FORMAT } from "../../../daemon/extensions/documents.ts";
import { compileWithDocuments } from "../../../daemon/policy/compile.ts";
import { withLinks } from "../../../daemon/policy/links.ts";
import { actionOf, PLACES, path, policyOf, policyText, verdictOf } from "../../support/engine.ts";
import { scratch } from "../../support/scratch.ts";

const EVERYTHING = { effect: "allow", action_types: ["*"] };
const deny = (resources, except) => ({ effect: "deny", resources, except });
const allow = (resources, except) => ({ effect: "allow", resources, except });

afterEach(() => vi.useRealTimers());

/** `@/` is a folder outside the home. `@/sys/` stands for one that the user cannot change. */
function disk(links = {}) {
  const machine = scratch();
  const at = (name) =>
    name
      .replace(/^@/, machine.dir)
      .replace(/^~/, machine.home)
      .replace(/^\.(?=\/)/, machine.project);
  const link = (name, target) => {
    mkdirSync(dirname(at(name)), { recursive: true });
    rmSync(at(name), { force: true });
    symlinkSync(at(target), at(name));
  };
  for (const [name, target] of Object.entries(links)) link(name, target);
  const places = { ...PLACES, root: machine.project, home: machine.home, temp: [at("@/tmp")] };
  const absolute = (text) => text.replaceAll('"@/', `"${machine.dir}/`);
  const policy = (rules, rest = {}) => policyOf(absolute(policyText(rules, rest)));
  const decide = (compiled, file, { task = null, type = "fs.write", ...effect } = {}) => {
    const action = { ...actionOf(path(type, at(file), effect)), places };
    const linked = withLinks(action, [compiled], task, (folder) => folder === at("@/sys"));
    // As replay would have it.
    return verdictOf(compiled, JSON.parse(JSON.stringify(linked)), { task }).reason;
  };
  return { at, link, places, policy, decide, absolute };
}

describe("a restriction meets the real file", () => {
  test.each([
    ["@/etc/app/**", { "@/etc": "@/private/etc" }, "@/private/etc/app/key", "@/private/etc/other"],
    ["~/vault/**", { "~/vault": "@/disk/v" }, "@/disk/v/a/b", "@/disk/vv"],
    ["./secrets/", { "./secrets": "./data" }, "./data/a", "./src/a"],
    ["./conf/prod.yml", { "./conf/prod.yml": "./shared/p.yml" }, "./shared/p.yml", "./shared/q.yml"],
    ["$TMPDIR/x/**", { "@/tmp/x": "@/y" }, "@/y/a", "@/z"],
    ["./{a,b}/**/*.key", { "./b": "@/y" }, "@/y/deep/k.key", "@/y/deep/k.txt"],
    ["./apps/*/private/**", { "./apps/web": "@/web" }, "@/web/private/a", "@/web/public/a"],
    ["./keys/*.pem", { "./keys/a.pem": "@/k", "./keys/b.txt": "@/t" }, "@/k", "@/t"],
    ["~/a/b/**", { "~/a": "@/one", "@/one/b": "@/two", "@/two": "@/three" }, "@/three/x", "@/one/c"],
    ["./[[]id]/**", { "./[id]": "@/y" }, "@/y/a", "@/z"],
    ["./{loop,ok}/**", { "./loop": "./loop", "./ok": "@/y" }, "@/y/a", "@/z"],
  ])("%s", (glob, links, inside, outside) => {
    const { link, policy, decide } = disk();
    // Made in reverse, so that a link's folder is never itself a dangling link.
    for (const [name, target] of Object.entries(links).reverse()) link(name, target);
    const compiled = policy([EVERYTHING, deny([glob])]);
    expect(decide(compiled, inside)).toBe("deny.policy");
    expect(decide(compiled, outside)).toBe("allow.policy");
  });

  test("among many names in one folder", () => {
    const { policy, decide } = disk({ "./d77": "@/y" });
    const globs = Array.from({ length: 200 }, (_, index) => `./d${index}/**`);
    expect(decide(policy([EVERYTHING, deny(globs)]), "@/y/a")).toBe("deny.policy");
  });

  test("of a listed secret", () => {
    const { policy, decide } = disk({ "~/.config": "./config", "~/.ssh": "./ssh" });
    const compiled = policy([EVERYTHING], { risk: { secret_path: "deny" } });
    expect(decide(compiled, "./config/gh/hosts.yml")).toBe("deny.risk");
    expect(decide(compiled, "./ssh/work")).toBe("deny.risk");
    expect(decide(compiled, "./config/nvim/init.lua")).toBe("allow.policy");
  });

  test.each([0, 60_000])("when links change after the policy was compiled, in folders %i ms old", (age) => {
    const { at, link, policy, decide } = disk();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + age });
    const compiled = policy([EVERYTHING, deny(["~/a/vault/**"])]);
    const both = () => ["@/one/x", "@/two/x"].map((file) => decide(compiled, file));
    expect(both()).toEqual(["allow.policy", "allow.policy"]);
    // File times move in steps of a few milliseconds, which the real clock leaves room for.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 15);
    link("~/a/vault", "@/hop");
    link("@/hop", "@/one");
    expect(both()).toEqual(["deny.policy", "allow.policy"]);
    link("@/hop", "@/two");
    expect(both()).toEqual(["allow.policy", "deny.policy"]);
    rmSync(at("~/a/vault"));
    expect(both()).toEqual(["allow.policy", "allow.policy"]);
  });

  test("but a link that is merely inside a denied folder does not take its target along", () => {
    const { policy, decide } = disk({ "./node_modules/lib": "./packages/lib" });
    expect(decide(policy([EVERYTHING, deny(["./node_modules/**"])]), "./packages/lib/a.ts")).toBe("allow.policy");
  });
});

describe("what allows follows only the system's links", () => {
  const LINKS = { "@/sys/tmp": "@/real", "@/sys/hop": "~/mine", "~/mine": "@/victim", "./docs": "@/victim" };

  test("an allow rule", () => {
    const { link, policy, decide } = disk(LINKS);
    link("@/real/made", "@/victim");
    expect(decide(policy([allow(["@/sys/tmp/x/**"])]), "@/real/x/a")).toBe("allow.policy");
    expect(decide(policy([allow(["@/sys/tmp/x/**"])]), "@/real/y")).toBe("deny.default");
    const globs = ["./docs/**", "~/mine/**", "@/home/mine/**", "@/sys/hop/**", "@/sys/tmp/made/**"];
    expect(decide(policy([allow(globs)]), "@/victim/a")).toBe("deny.default");
  });

  test("a restriction's exception", () => {
    const { policy, decide } = disk(LINKS);
    const compiled = policy([
      EVERYTHING,
      deny(["@/{real,victim}/**"], ["@/sys/tmp/open", "./docs/**", "@/home/mine/**"]),
    ]);
    expect(decide(compiled, "@/real/open")).toBe("allow.policy");
    expect(decide(compiled, "@/victim/a")).toBe("deny.policy");
    const own = policy([EVERYTHING, deny(["~/mine/**"], ["~/mine/open"])]);
    expect([decide(own, "@/victim/open"), decide(own, "@/victim/a")]).toEqual(["allow.policy", "deny.policy"]);
  });

  test("a task's scope", () => {
    const { at, policy, decide } = disk(LINKS);
    const task = { id: "t", scope: { paths: [at("@/sys/tmp/**"), "./docs/**", at("~/mine/**")] } };
    expect(decide(policy([EVERYTHING]), "@/real/a", { task })).toBe("allow.policy");
    expect(decide(policy([EVERYTHING]), "@/victim/a", { task })).toBe("deny.intent");
  });

  test("an allow rule's exception restricts, and so follows any link", () => {
    const { at, policy, decide } = disk({ "./private": "./data" });
    const compiled = policy([allow(["./**"], ["./private/**", "**/*.key"])]);
    expect(decide(compiled, "./data/a")).toBe("deny.default");
    expect(decide(compiled, "./b", { spelt: at("./a.key") })).toBe("deny.default");
    expect(decide(compiled, "./b")).toBe("allow.policy");
  });

  test("a folder that the user can write is not the system's", () => {
    const { at, places, policy } = disk(LINKS);
    const action = { ...actionOf(path("fs.read", at("@/real/a"))), places };
    expect(withLinks(action, [policy([allow(["@/sys/tmp/**"])])], null).places.links).toEqual([
      { path: at("@/sys/tmp"), target: at("@/real") },
    ]);
  });

  const system = ["/etc", "/bin"].find((folder) => realpathSync(folder) !== folder);
  test.skipIf(!system || process.getuid() === 0)("this machine's own link is, for a user other than root", () => {
    const compiled = policyOf(policyText([allow([`${system}/x`])]));
    const action = withLinks(actionOf(path("fs.read", `${realpathSync(system)}/x`)), [compiled], null);
    expect(verdictOf(compiled, action).reason).toBe("allow.policy");
  });
});

test("a HushSpec document's paths follow links in the same way", async () => {
  const { policy, decide, absolute } = disk({ "@/sys/tmp": "@/real", "./vault": "@/real/v", "./docs": "@/victim" });
  const rules = {
    forbidden_paths: { patterns: ["vault/**", "@/sys/tmp/no/**"], exceptions: ["@/sys/tmp/no/but"] },
    path_allowlist: { enabled: true, write: ["@/sys/tmp/**", "docs/**"] },
  };
  const document = JSON.parse(absolute(JSON.stringify({ hushspec: "1.0.0", rules })));
  const hushspec = [{ layer: "workspace", reference: "r.yaml", files: [], document }];
  const compiled = await compileWithDocuments({ ...policy([EVERYTHING]).snapshot, hushspec }, DOCUMENT_FORMAT);
  const allowed = ["@/real/a", "@/real/no/but", "@/real/no/a", "@/real/v/a", "@/victim/a"].filter(
    (file) => decide(compiled, file) === "allow.policy",
  );
  expect(allowed).toEqual(["@/real/a", "@/real/no/but"]);
});

test("an action that was recorded without links is decided as it was", () => {
  const compiled = policyOf(policyText([allow(["./**"], ["**/*.key"])]));
  expect(verdictOf(compiled, actionOf(path("fs.read", "/h/w/b", { spelt: "/h/w/a.key" }))).decision).toBe("allow");
});
