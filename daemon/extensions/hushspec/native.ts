// A native HushSpec action, as a runtime sends it: what it would do in Shiin's terms.
import type { HushSpecAction } from "../../../proto/hushspec.ts";
import type { Operation } from "../../classify/operation.ts";

export function operationOf({ type, target = "", url }: HushSpecAction): [actionType: string, Operation] {
  if (type === "file_read") return ["fs.read", { op: "read", path: target }];
  if (type === "file_write" || type === "patch_apply") return ["fs.write", { op: "write", path: target }];
  if (type === "shell_command") return ["shell.exec", { op: "shell", command: target }];
  if (type === "egress") {
    return target.includes("://")
      ? ["net.fetch", { op: "fetch", url: target }]
      : ["net.connect", { op: "connect", host: target }];
  }
  const actionType = `x-hushspec.${type}`;
  const effect = url === undefined ? { kind: "target", value: target } : { kind: "url", value: url };
  return [actionType, { op: "given", actionType, effects: [{ ...effect, confidence: "exact" }] }];
}
