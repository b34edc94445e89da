// `shiin setup --ci`: a hook with no daemon, which trusts one policy file and nothing in the checkout.

import { resolve } from "node:path";
import { ShiinError } from "../../../proto/codes.ts";
import { ancestorsOf, canonicalPath } from "../../base/paths.ts";
import { DOCUMENT_FORMAT } from "../../extensions/documents.ts";
import type { HookOptions } from "../../hosts/command.ts";
import { readSource, requireValid } from "../../policy/source.ts";
import { type Here, openHere } from "../here.ts";
import { print } from "../output.ts";
import { connectHosts } from "./connect.ts";
import { hasProblem, ok, printFindings } from "./findings.ts";
import { chooseHosts, planHooks } from "./hooks.ts";
import type { SetupOptions } from "./options.ts";
import { SHIIN } from "./shims.ts";

export async function setupUnattended(file: string, { host, explicitAllow = true }: SetupOptions): Promise<void> {
  const hosts = chooseHosts(host);
  const policy = await outsidePolicy(openHere({ create: false }), resolve(file));
  const options: HookOptions = { runner: { kind: "daemonless", shiin: SHIIN, policy }, explicitAllow };
  const edits = hosts.map((each) => planHooks(each, options));

  printFindings(ok("policy", `${policy}, and no other`));
  const open = await connectHosts(openHere(), edits, options, async () => true);
  if (hasProblem(open)) process.exitCode = 1;
  print(
    "",
    process.exitCode ? "Do not run the agent: its hook would be off." : "Whatever needs approval will be denied.",
  );
}

/** The file's real path, once it is known to be valid and to owe nothing to the checkout. */
async function outsidePolicy({ home, workspace }: Here, named: string): Promise<string> {
  const file = canonicalPath(named);
  // A link inside the checkout is the checkout's choice too, wherever it leads.
  refuseInside(
    workspace.root,
    ancestorsOf(named).map((path) => canonicalPath(path)),
  );
  const source = requireValid(await readSource({ name: "workspace", file, home }, DOCUMENT_FORMAT));
  refuseInside(
    workspace.root,
    source.documents.flatMap(({ files }) => files.map((path) => canonicalPath(path))),
  );
  return file;
}

function refuseInside(root: string, paths: string[]): void {
  if (!paths.some((path) => ancestorsOf(path).includes(root))) return;
  throw new ShiinError("SHIIN-GEN-0003", `The policy comes from inside ${root}, so a pull request could supply it.`, {
    remedy:
      "Take it from a branch that you trust, and keep it outside the checkout:\n" +
      "git show origin/main:.shiin/policy.toml > ../policy.toml",
  });
}
