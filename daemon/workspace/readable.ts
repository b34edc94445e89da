import { join } from "node:path";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { Disk } from "../base/disk.ts";
import type { Workspace } from "./workspace.ts";

const REMEDY =
  `On macOS, give ${process.execPath} Full Disk Access in System Settings and restart the daemon, or move the ` +
  "project out of Documents, Desktop, Downloads and external disks. Elsewhere, check the folder's permissions.";

/**
 * Throws if a project cannot be listed: it would look empty, and a search would seem to meet no secret. A folder that
 * is not enrolled counts only if what cannot be read might have tied it to a project.
 */
export function requireReadable({ root, enrolled }: Workspace, disk: Disk): void {
  if (!disk.isWithheld(root)) return;
  if (!enrolled && disk.kind(join(root, ".git")) !== "file" && !disk.kind(join(root, ".shiin"))) return;
  throw new ShiinError(Code.projectUnreadable, `Shiin may not read ${root}, so it denies every action there.`, {
    remedy: REMEDY,
  });
}
