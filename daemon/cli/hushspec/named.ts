import { ShiinError } from "../../../proto/codes.ts";
import { locateHome } from "../../base/home.ts";
import { type Resolved, Resolver } from "../../extensions/hushspec/resolve.ts";
import { locateDocument } from "../../extensions/hushspec/sources.ts";
import { Refusal } from "../../extensions/hushspec/yaml.ts";

/** A document that a person named on the command line. */
export function resolveNamed(reference: string): Resolved {
  try {
    return new Resolver(locateHome()).resolve(locateDocument(reference, process.cwd()), reference);
  } catch (error) {
    throw explainRefusal(error);
  }
}

/** A refusal as an error that names its first fault. Other errors pass through. */
export function explainRefusal(error: unknown): unknown {
  const first = error instanceof Refusal ? error.diagnostics[0] : undefined;
  return first
    ? new ShiinError(first.code, `${first.file}, line ${first.line}: ${first.message}`, { remedy: first.fix })
    : error;
}
