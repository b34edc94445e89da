// Installs the real coding agents that test/suites/hosts runs, at the versions that the host modules were tested with.
//   npx tsx ops/install-hosts.ts [HOST]...
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { hostNamed } from "../daemon/hosts/registry.ts";
import { chosenAgents, HOSTS_DIR, NEWER_NODE } from "./hosts/agents.ts";

const agents = chosenAgents(process.argv.slice(2));
const packages = agents.map((agent) => `${agent.package}@${hostNamed(agent.host).versionTested}`);
if (agents.some(({ needsNewerNode }) => needsNewerNode)) packages.push(`${NEWER_NODE.package}@${NEWER_NODE.version}`);
mkdirSync(HOSTS_DIR, { recursive: true });
const flags = ["--prefix", HOSTS_DIR, "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund"];
execFileSync("npm", ["install", ...flags, ...packages], { stdio: "inherit" });
console.log(`Installed ${packages.join(", ")} in ${HOSTS_DIR}`);
