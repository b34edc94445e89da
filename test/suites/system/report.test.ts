// Every project at once: `projects`, `--all`, and the report as Chromium shows it.
import { existsSync, renameSync } from "node:fs";
import { createRequire } from "node:module";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { sendHook, toolPayload } from "../../support/hook.ts";
import { scratch } from "../../support/scratch.ts";

const HOSTILE = `"'><img src onerror><script>alert(1)<b>&amp;.ts`;

const CHROMIUM = "/usr/bin/chromium";
const hasChromium = existsSync(CHROMIUM);
if (!hasChromium) console.warn("The test of the report is skipped: there is no Chromium.");

test.skipIf(!hasChromium)("two projects are listed, merged and charted, and an agent's text stays text", async () => {
  const machine = scratch({ ".env": "A=1", "../web/.env": "A=1" }, "api").enrol();
  const web = machine.path("../web");
  machine.shiin(["init"], { cwd: web });
  machine.write({ [machine.state.config]: "[log]\nsegment_megabytes = 0.003\n" });
  await machine.startDaemon();
  for (const [cwd, tool, input] of [
    [machine.project, "Write", { file_path: machine.path(HOSTILE), content: "" }],
    [web, "Read", { file_path: `${web}/.env` }],
    [machine.project, "Write", { file_path: machine.path(`.shiin/${HOSTILE}`), content: "" }],
    [machine.project, "Bash", { command: "git push origin main" }],
  ]) {
    await sendHook(machine, toolPayload(machine, tool, input, { cwd }), { cwd, headless: true });
  }
  renameSync(web, `${web}-moved`);
  const outside = (...args) => machine.shiin(args, { cwd: machine.dir }).stdout;

  expect(JSON.parse(outside("projects", "--json"))).toMatchObject([
    { root: machine.project, state: "set up", allow: 1, pending: 1, deny: 1 },
    { root: web, state: "folder gone", allow: 0, deny: 1 },
  ]);
  expect(outside("log", "3", "--all")).toMatch(/^web .* deny\..*\napi .* deny\..*\napi .* pending\..*\n$/);
  expect(outside("stats", "--all")).toMatch(/^4 decisions.*\napi +1 +1 +1 .*\nweb +0 +0 +1 /s);
  expect(outside("report", "--html", "report.html")).toContain("4 decisions in this machine's 2 projects");

  // The browser's own errands go to no name, so nothing leaves the machine.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-gpu"];
  const browser = await chromium.launch({ executablePath: CHROMIUM, env: { HOME: machine.dir }, args });
  onTestFinished(() => browser.close());
  // Without the page's own policy, so that only its escaping is tested.
  const page = await browser.newPage({ bypassCSP: true, viewport: { width: 400, height: 800 } });
  const loaded = [];
  page.on("request", (request) => loaded.push(request.url()));
  await page.goto(`file://${machine.dir}/report.html`);
  const sectionOf = (title) => page.locator("section", { has: page.getByRole("heading", { name: title }) }).innerText();
  expect(loaded).toEqual([page.url()]);
  expect(await page.locator("script, img, b").count()).toBe(0);
  expect(await sectionOf("Files changed")).toContain(`api/${HOSTILE}`);
  expect(await sectionOf("Interruptions")).toContain(`./.shiin/${HOSTILE}`);
  expect(await sectionOf("By project")).toMatch(/api\s+1\s+1\s+1\s+web\s+·\s+·\s+1/);
  expect(await sectionOf("Approvals")).toContain("1 request for approval");
  expect(await sectionOf("Operator changes")).toContain("policy.trusted");
  expect((await page.locator(".columns .deny").first().boundingBox()).height).toBeGreaterThan(20);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(400);

  await page.setViewportSize({ width: 1200, height: 800 });
  await page.addScriptTag({ path: createRequire(import.meta.url).resolve("axe-core") });
  const { violations } = await page.evaluate("axe.run({ runOnly: ['wcag2a', 'wcag2aa'] })");
  expect(violations.map(({ id }) => id)).toEqual([]);
});
