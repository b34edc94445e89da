// The service worker. It keeps the page's last copy, so that the page can open and say so when there is no network.
// The DOM's types and a worker's cannot be loaded together, so the few that it needs are declared here.
interface WorkerEvent extends Event {
  request: Request;
  respondWith(response: Promise<Response>): void;
  waitUntil(work: Promise<unknown>): void;
}

const FILES = ["./", "main.js", "style.css", "icon.svg", "manifest.json"];
const opened = caches.open("shiin");

addEventListener("install", (event) => {
  (event as WorkerEvent).waitUntil(opened.then((cache) => cache.addAll(FILES)));
});

addEventListener("fetch", (given) => {
  const event = given as WorkerEvent;
  const { pathname, origin } = new URL(event.request.url);
  const isOurs = FILES.some((file) => new URL(file, location.href).href === origin + pathname);
  if (isOurs) event.respondWith(freshOrKept(origin + pathname));
});

/** `url` has no fragment, which in a pairing link is a secret. */
async function freshOrKept(url: string): Promise<Response> {
  const cache = await opened;
  const fresh = await fetch(url, { signal: AbortSignal.timeout(5000) }).catch(() => undefined);
  if (!fresh?.ok) return (await cache.match(url)) ?? fresh ?? Response.error();
  await cache.put(url, fresh.clone());
  return fresh;
}
