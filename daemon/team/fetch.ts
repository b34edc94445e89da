// What every way of fetching a bundle has in common.
import { LIMITS } from "../../proto/limits.ts";

export interface Fetch {
  /** From the last fetch whose bundle is in force. */
  tag?: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** For temporary files, out of agents' reach. */
  folder: string;
}

export interface FetchedBundle {
  text: string;
  /** What the source calls this state of it: an ETag, or a commit. */
  tag?: string;
}

/** Stops reading at the size of the largest bundle. */
export async function boundedText(stream: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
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
