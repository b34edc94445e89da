import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// `npm test` needs only this checkout. The other suites need more, and SHIIN_SUITE lists those to run instead:
// `hosts` runs real coding agents, `system` needs Linux tools, `lifecycle` upgrades and restarts Shiin,
// `package` installs the packed release, and `outside` reads published test data.
const suites = process.env.SHIIN_SUITE?.split(",");
const files = (suites?.map((name) => `test/suites/${name}`) ?? ["test"])
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`))
  .filter((file) => file.endsWith(".test.ts") && (suites || !file.startsWith("test/suites/")));

// Loading the daemon's modules and Cedar takes longer than most files' tests, so files share them.
// Only a file that replaces a module gets a process of its own.
const mocks = (file: string) => /\bvi\.(mock|doMock|resetModules)\(/.test(readFileSync(file, "utf8"));
const project = (name: string, include: string[], isolate: boolean) => ({
  test: { name, include, isolate, testTimeout: 90_000, hookTimeout: 90_000, unstubEnvs: true },
});

export default defineConfig({
  test: {
    projects: [
      project(
        "shared",
        files.filter((file) => !mocks(file)),
        false,
      ),
      project("isolated", files.filter(mocks), true),
    ],
    globalSetup: "test/support/build.ts",
    // Many tests wait for other processes, which would leave a core idle.
    maxWorkers: availableParallelism() + 1,
  },
});
