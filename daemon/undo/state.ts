// What was at a path when Shiin looked. Where there was nothing, a state is undefined.
import type { Stats } from "node:fs";

/** Why a file's content is not in the store. */
export type Unsaved = "secret" | "large" | "full" | "unreadable";

export interface FileState {
  kind: "file";
  mode: number;
  size: number;
  /** The digests of its chunks, joined. */
  content?: string;
  unsaved?: Unsaved;
  /** Stands in for the content of an unsaved file. See `versionOf`. */
  version?: string;
}

export type PathState =
  | FileState
  | { kind: "link"; target: string }
  | { kind: "folder"; mode: number }
  /** Left out, with all under it. Its coming and going is no change. `special` is a socket, pipe or device. */
  | { kind: "skipped"; why: "remade" | "excluded" | "special" };

export const UNSAVED_WHY: Record<Unsaved | "excluded", string> = {
  secret: "it holds secrets",
  large: "it is larger than undo.max_file_megabytes",
  full: "it does not fit in undo.max_megabytes",
  unreadable: "it could not be read",
  excluded: "undo.exclude names it",
};

export function modeOf(stats: Stats): number {
  return stats.mode & 0o7777;
}

/** Changes when a file's content does, and survives a rename. */
export function versionOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino}:${size}:${mtimeMs}`;
}

export function encodeState(state: PathState | undefined): string | null {
  return state ? JSON.stringify(state) : null;
}

export function decodeState(text: string | null | undefined): PathState | undefined {
  return text ? JSON.parse(text) : undefined;
}

export function isSameState(one: PathState | undefined, other: PathState | undefined): boolean {
  return encodeState(one) === encodeState(other);
}

export function contentOf(state: PathState | undefined): string | undefined {
  return state?.kind === "file" ? state.content : undefined;
}

export function unsavedOf(state: PathState | undefined): Unsaved | undefined {
  return state?.kind === "file" ? state.unsaved : undefined;
}
