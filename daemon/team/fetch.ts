// What every way of fetching a bundle has in common.
import { LIMITS } from "../../proto/limits.ts";
import type { Home } from "../base/home.ts";

export interface Fetch {
  /** From the last fetch whose bundle is in force. */
  tag?: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** Its runtime folder takes temporary files, out of agents' reach. */
  home: Home;
}

export interface FetchedBundle {
  text: string;
  /** What the source calls this state of it: an ETag, or a commit. */
  tag?: string;
}

/** Stops reading at the size of the largest bundle. */
export async function boundedText(stream: AsyncIterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > LIMITS.payloadBytes) throw oversized();
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function oversized(): Error {
  return new Error(`it is over the limit of ${LIMITS.payloadBytes / 2 ** 20} MiB`);
}
