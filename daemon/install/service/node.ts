import { existsSync, realpathSync } from "node:fs";

/** Package managers that delete a version's folder at each upgrade, and the link that each keeps to the current one. */
const LASTING_NAMES: [versioned: RegExp, link: string][] = [
  [/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"],
  [/\/snap\/([^/]+)\/\d+\//, "/snap/$1/current/"],
];

/** The path by which hooks and services name this Node. They cannot rely on PATH, which a project can change. */
export function lastingNode(node = process.execPath): string {
  const links = LASTING_NAMES.map(([versioned, link]) => node.replace(versioned, link));
  return links.find((link) => link !== node && existsSync(link) && realpathSync(link) === node) ?? node;
}
