// The sandbox's profile as `shiin explain` prints it.
import { plural, printable } from "../../base/text.ts";
import { isWithin, type Places, temporaryFolderOf } from "../../engine/action.ts";
import { shortPath } from "../../gate/explanation.ts";
import { isSystemPath, type ProfileReport } from "../../reports/profile.ts";

const MAX_SHOWN = 12;
const COLUMNS = 100;

export function profileFields(report: ProfileReport, places: Places): [string, string][] {
  const short = (paths: string[]) => shortened(paths, places);
  const { open, restricted } = report.network;
  const readOnly = short(report.read_only.filter((path) => !isSystemPath(path)));
  const hidden = short(report.hidden).map((path) => (path === "~" ? "the rest of ~" : path));
  return [
    ["  writable", listed(short(report.writable))],
    ["  read-only", listed(["the system", ...readOnly])],
    ["  hidden", listed(["other processes and their sockets", ...hidden])],
    ["  masked", listed(short(report.masked))],
    ["  own copies", listed(short(report.private))],
    ["  network", listed(["this workspace's own servers", ...open])],
    ...(restricted.length > 0 ? [["  but not", listed(restricted)] as [string, string]] : []),
    ["  unset", listed(report.dropped_variables)],
  ];
}

/** What lies in the temporary folders and in /etc is seldom the project's concern, so it is only counted. */
function shortened(paths: string[], places: Places): string[] {
  const named: string[] = [];
  const counts = new Map<string, number>();
  for (const path of paths) {
    const folder = isWithin(path, "/etc") ? "/etc" : temporaryFolderOf(path, places);
    if (folder === undefined || folder === path) named.push(shortPath(path, places.root, places.home));
    else counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  return [...named, ...[...counts].map(([folder, count]) => `${plural(count, "path")} in ${folder}`)];
}

/** Names are never split across lines. */
function listed(names: string[]): string {
  const more = names.length > MAX_SHOWN ? [`and ${names.length - MAX_SHOWN} more, which --json lists`] : [];
  const lines: string[] = [];
  for (const name of [...names.slice(0, MAX_SHOWN).map((each) => printable(each, COLUMNS)), ...more]) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + name.length < COLUMNS) lines[lines.length - 1] = `${last}, ${name}`;
    else lines.push(name);
  }
  return lines.join(",\n") || "nothing";
}
