// Fetches a bundle with one conditional GET.
import { webFetch } from "../base/outbound.ts";
import { boundedText, type Fetch, type FetchedBundle } from "./fetch.ts";

export async function fetchFromWeb(url: URL, { tag, signal, env }: Fetch): Promise<FetchedBundle | undefined> {
  const { status, headers, body } = await webFetch(
    url,
    { headers: tag ? { "if-none-match": tag } : {}, signal },
    () => ({ variables: env }),
  );
  if (status === 200 && body) return { text: await boundedText(body), tag: headers.get("etag") ?? undefined };
  await body?.cancel().catch(() => {});
  if (status === 304 && tag) return undefined;
  const location = headers.get("location");
  throw new Error(`it answered ${status}${location ? `, and a redirect is not followed (to ${location})` : ""}`);
}
