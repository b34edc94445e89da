// The approver's page in real Chromium, at a phone's size. SHIIN_SCREENSHOTS names a folder for a picture of each state.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { basename, extname, join } from "node:path";
import { chromium, devices } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { runShiin } from "./cli.ts";
import { NTFY } from "./ntfy.ts";

const CHROMIUM = "/usr/bin/chromium";
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

const missing = [!NTFY && "ntfy", !existsSync(CHROMIUM) && "Chromium"].filter(Boolean);
export const CAN_USE_PHONE = missing.length === 0;
if (!CAN_USE_PHONE) console.warn(`The tests of the approver's page are skipped: there is no ${missing.join(" or ")}.`);

/** Serves what `shiin remote page` writes, under a path as GitHub Pages does, and opens a browser. */
export async function openPhone(machine) {
  const folder = join(machine.dir, "page");
  expect((await runShiin(machine, "remote", "page", folder)).status).toBe(0);
  const server = createServer(({ url }, response) => {
    const file = join(folder, url.endsWith("/") ? "index.html" : basename(url));
    if (!existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": TYPES[extname(file)] ?? "" }).end(readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stopServing = () => server.close().closeAllConnections();
  onTestFinished(stopServing);

  // The browser's own errands go to no name, so nothing leaves loopback.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"];
  const context = await chromium.launchPersistentContext(join(machine.dir, "browser"), {
    ...devices["Pixel 7"],
    viewport: { width: 390, height: 780 },
    deviceScaleFactor: 1,
    reducedMotion: "reduce",
    executablePath: CHROMIUM,
    env: { HOME: machine.dir },
    args,
  });
  onTestFinished(() => context.close());
  context.setDefaultTimeout(40_000);
  const [page] = context.pages();
  const phone = {
    page,
    url: `http://127.0.0.1:${server.address().port}/shiin/`,
    stopServing,
    errors: [],
    origins: new Set(),
    sees: (text) => page.getByText(text).locator("visible=true").first().waitFor(),
    tap: (name, within = page) => within.getByRole("button", { name, exact: true }).tap(),
    /** Taps a button of the question that is open. */
    confirm: (name) => phone.tap(name, page.getByRole("dialog")),
    card: (text) => page.getByRole("article").filter({ hasText: text }),
    look: (name, options) => look(page, name, options),

    /** Opens a pairing link, and gives the code that the page then shows. */
    async accept(link) {
      await page.goto(link);
      await phone.tap("Pair");
      return page.locator(".code").textContent();
    },
  };
  page.on("pageerror", (error) => phone.errors.push(error.message));
  page.on("console", (message) => /Content Security/.test(message.text()) && phone.errors.push(message.text()));
  page.on("request", (request) => phone.origins.add(new URL(request.url()).origin));
  return phone;
}

/** Nothing may be wider than the screen. With `audit`, axe must find no fault, in light or dark. */
async function look(page, name, { audit = false } = {}) {
  const pictures = process.env.SHIIN_SCREENSHOTS;
  expect(await page.evaluate("document.documentElement.scrollWidth"), name).toBe(390);
  if (!audit && !pictures) return;
  if (!(await page.evaluate("'axe' in window")))
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  await page
    .locator("article button:disabled, dialog button:disabled")
    .first()
    .waitFor({ state: "detached", timeout: 1500 })
    .catch(() => {});
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const fullPage = (await page.getByRole("dialog").count()) === 0;
    if (pictures) await page.screenshot({ path: join(pictures, `${name}-${colorScheme}.png`), fullPage });
    const { violations } = await page.evaluate("axe.run({ preload: false })");
    expect(violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id} ${nodes[0].html}`)).toEqual([]);
  }
}
