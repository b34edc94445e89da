// Builds dist/. Our modules are bundled into chunks, because Node's start time grows with each file that it loads.
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build, type Plugin } from "esbuild";
import { HOST_FACTS_FILE } from "../daemon/base/host-facts.ts";
import { collectHostFacts } from "../daemon/hosts/facts.ts";
import { HOSTS } from "../daemon/hosts/registry.ts";
import { emitClientTypes } from "./client-package.ts";

const BINARIES = { shiin: "daemon/cli/main.ts", shiind: "daemon/main.ts", "shiin-mcp-proxy": "client/mcp/main.ts" };

/** The daemonless hook cannot afford the commands' many chunks, or the ES module loader: it is one CommonJS file. */
const hookApart: Plugin = {
  name: "hook-apart",
  setup({ onLoad }) {
    onLoad({ filter: /\/entrances\/hook-command\.ts$/ }, () => ({
      contents: `import { createRequire } from "node:module";
        export const { runHook } = createRequire(import.meta.url)("../../hook.cjs");`,
    }));
  },
};

/** Libraries that are slow to load, so the hook carries them inside it. They are pinned: the daemon loads the same. */
const INSIDE_HOOK = { "fastest-levenshtein": "LICENSE.md", "smol-toml": "LICENSE", unbash: "LICENSE" };
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8")) as { dependencies: Record<string, string> };
const external = Object.keys(dependencies).filter((name) => !(name in INSIDE_HOOK));

/** The approver's page. It is not minified, so that whoever publishes it can read what holds their key. */
const PAGE = "client/approver/page";

const shared = { bundle: true, format: "esm", platform: "node", target: "node20", packages: "external" } as const;

function buildInChunks(name: string, source: string) {
  const chunkNames = `chunks/${name}/[name]-[hash]`;
  return build({
    ...shared,
    entryPoints: { [name]: source },
    outdir: "dist",
    splitting: true,
    chunkNames,
    plugins: [hookApart],
  });
}

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  ...Object.entries(BINARIES).map(([name, source]) => buildInChunks(name, source)),
  buildInChunks("shiin-export", "daemon/export/background.ts"),
  build({
    ...shared,
    entryPoints: ["daemon/entrances/hook-command.ts"],
    outfile: "dist/hook.cjs",
    format: "cjs",
    packages: "bundle",
    external,
    minify: true,
    define: { "import.meta.url": "__filename" },
  }),
  build({ ...shared, entryPoints: ["client/index.ts"], outfile: "dist/client.js" }),
  build({ ...shared, entryPoints: ["daemon/extensions/hushspec/worker.ts"], outfile: "dist/hushspec-worker.js" }),
  build({ ...shared, entryPoints: ["daemon/confine/network/helper.ts"], outfile: "dist/network-helper.js" }),
  // A project may run a far older Node.js than Shiin does.
  build({
    ...shared,
    entryPoints: ["shims/proxy-preload.ts"],
    outfile: "dist/proxy-preload.cjs",
    format: "cjs",
    target: "node12",
  }),
  build({
    entryPoints: [`${PAGE}/main.ts`, `${PAGE}/worker.ts`],
    outdir: "dist/approver",
    bundle: true,
    format: "esm",
    target: "safari17",
  }),
  // The shim is copied to the user's Shiin folder, so it must stand alone.
  build({ ...shared, entryPoints: ["shims/shim.ts"], outfile: "dist/shim.mjs" }),
  ...HOSTS.filter(({ wiring }) => wiring.plugin).map(({ name }) =>
    build({ ...shared, entryPoints: [`shims/plugins/${name}.ts`], outfile: `dist/plugins/${name}.js` }),
  ),
]);
cpSync(PAGE, "dist/approver", { recursive: true, filter: (file) => !/(\.ts|tsconfig\.json)$/.test(file) });
writeFileSync(HOST_FACTS_FILE, JSON.stringify(collectHostFacts(HOSTS)));
for (const name of Object.keys(BINARIES)) chmodSync(`dist/${name}.js`, 0o755);
const licences = Object.entries(INSIDE_HOOK).map(
  ([name, licence]) => `${name}\n\n${readFileSync(`node_modules/${name}/${licence}`, "utf8")}`,
);
writeFileSync("dist/hook.LICENSES.txt", licences.join("\n"));
emitClientTypes("dist/types");
