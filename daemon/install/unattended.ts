// The policy of an unattended run, no part of which may come from the checkout.

import { Code, ShiinError } from "../../proto/codes.ts";
import { ancestorsOf, canonicalPath } from "../base/paths.ts";
import { DOCUMENT_FORMAT } from "../extensions/documents.ts";
import { readSource, requireValid } from "../policy/source.ts";
import type { Here } from "../workspace/workspace.ts";

/** The file's real path, once it is known to be valid, and it and its documents to lie outside the checkout. */
export async function outsidePolicy({ home, workspace }: Here, named: string): Promise<string> {
  const file = canonicalPath(named);
  // A link inside the checkout is refused wherever it leads, because a pull request can change it.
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
  throw new ShiinError(Code.invalidInput, `The policy comes from inside ${root}, so a pull request could supply it.`, {
    remedy:
      "Take it from a branch that you trust, and keep it outside the checkout:\n" +
      "git show origin/main:.shiin/policy.toml > ../policy.toml",
  });
}
