// Builds dist/. Node's start time grows with each file that it loads, so modules are bundled.
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build, type Plugin } from "esbuild";
import { BUNDLES_FOLDER, type BundleName, compileBundle } from "../daemon/base/bundles.ts";
import { HOST_FACTS_FILE } from "../daemon/base/host-facts.ts";
import { collectHostFacts } from "../daemon/hosts/facts.ts";
import { HOSTS } from "../daemon/hosts/registry.ts";
import { emitClientTypes } from "./client-package.ts";

const BINARIES = { shiin: "daemon/cli/main.ts", shiind: "daemon/main.ts", "shiin-mcp-proxy": "client/mcp/main.ts" };

/** What `shiin` and `shiind` load. The daemonless hook has its own, as it cannot afford the commands' size. */
const BUNDLES: Record<BundleName, string> = {
  cli: "daemon/cli/run.ts",
  daemon: "daemon/rpc/run.ts",
  hook: "daemon/entrances/hook-command.ts",
  usage: "daemon/cli/run.ts",
};

/** What a command does is imported when it runs. With no command named, nothing is. */
const declarationsOnly: Plugin = {
  name: "declarations-only",
  setup({ onResolve }) {
    onResolve({ filter: /^\./ }, ({ kind, path }) =>
      kind === "dynamic-import" ? { path, external: true } : undefined,
    );
  },
};

/** The libraries that bundles leave out, because they are native, or large and seldom used. */
const UNBUNDLED = ["koffi", "@napi-rs/keyring", "@modelcontextprotocol/*", "@opentelemetry/*", "diff", "re2js", "yaml"];

/** The approver's page. It is not minified, so that whoever publishes it can read what holds their key. */
const PAGE = "client/approver/page";

const shared = { bundle: true, format: "esm", platform: "node", target: "node20", packages: "external" } as const;

function buildInChunks(name: string, source: string) {
  const chunkNames = `chunks/${name}/[name]-[hash]`;
  return build({ ...shared, entryPoints: { [name]: source }, outdir: "dist", splitting: true, chunkNames });
}

/** Writes a bundle and its bytecode, and gives the folders of the libraries in it. */
async function buildBundle(name: BundleName): Promise<string[]> {
  const { metafile } = await build({
    ...shared,
    entryPoints: [BUNDLES[name]],
    outfile: `${BUNDLES_FOLDER}/${name}.cjs`,
    format: "cjs",
    packages: "bundle",
    external: UNBUNDLED,
    mainFields: ["module", "main"],
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
    minifyWhitespace: true,
    lineLimit: 160,
    metafile: true,
    plugins: name === "usage" ? [declarationsOnly] : [],
  });
  compileBundle(name);
  return Object.keys(metafile.inputs).flatMap((file) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
}

async function buildBundles(): Promise<void> {
  const libraries = await Promise.all((Object.keys(BUNDLES) as BundleName[]).map(buildBundle));
  writeFileSync(`${BUNDLES_FOLDER}/LICENSES.txt`, [...new Set(libraries.flat())].sort().map(licenceOf).join("\n"));
}

function licenceOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  const texts = files.map((file) => readFileSync(`${folder}/${file}`, "utf8"));
  return [`${name} ${version} (${license})\n`, ...texts].join("\n");
}

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  buildBundles(),
  ...Object.entries(BINARIES).map(([name, source]) => buildInChunks(name, source)),
  buildInChunks("shiin-export", "daemon/export/background.ts"),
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
emitClientTypes("dist/types");
