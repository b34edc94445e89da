import { setTimeout } from "node:timers/promises";
import { Code, ShiinError } from "../../../proto/codes.ts";
import { type Destination, destinationsOf } from "../../audit/destinations.ts";
import { readExportState, unsentEvents } from "../../audit/export-state.ts";
import type { ShowStatus } from "../../base/slices.ts";
import { plural, printable } from "../../base/text.ts";
import { Exporter, reasonOf } from "../../export/exporter.ts";
import { describeRefusal } from "../../install/doctor/export.ts";
import { allProjects } from "../../reports/projects.ts";
import type { Store } from "../../store/store.ts";
import { print, printJson, warn } from "../output.ts";
import { withStatus } from "./progress.ts";
import { everyProject } from "./project.ts";

const MAX_TRIES = 4;
const MAX_WAIT_MS = 60_000;

export async function exportNow({ since, json }: { since?: Date; json?: boolean }): Promise<void> {
  const { store } = everyProject();
  const destinations = await destinationsOf(store);
  if (destinations.length === 0) {
    throw new ShiinError(Code.invalidConfig, "There is nowhere to export to.", {
      remedy: `Set \`otlp\` or \`syslog\` under [export] in ${store.home.config}.`,
    });
  }
  const results = await withStatus((show) => Promise.all(destinations.map((each) => sendTo(each, store, since, show))));
  if (results.some(({ refused, failure }) => refused > 0 || failure)) process.exitCode = 1;
  if (json) return printJson(results);
  for (const [index, { url, sent, refused, unsent, failure }] of results.entries()) {
    const name = printable(url);
    if (sent > 0 || (!failure && refused === 0)) {
      print(`${name}: ${sent > 0 ? `sent ${plural(sent, "event")}` : "nothing was unsent"}`);
    }
    if (failure) warn(`Could not export to ${name}: ${failure}. It has ${plural(unsent, "event")} still to come.`);
    const refusal = refused > 0 && readExportState(store.home, destinations[index] as Destination).refused;
    if (refusal) warn(printable(describeRefusal(url, refusal).join(" ")));
  }
}

async function sendTo(destination: Destination, store: Store, since: Date | undefined, show: ShowStatus) {
  const exporter = new Exporter(store.home, destination);
  const ticking = setInterval(() => show(() => `sent ${plural(exporter.totals.sent, "event")}`), 250);
  let failure: string | undefined;
  for (let from = since; ; from = undefined) {
    try {
      await exporter.drain(store, from);
      break;
    } catch (error) {
      const delay = exporter.delayAfter(error) ?? Number.POSITIVE_INFINITY;
      failure =
        exporter.failures === 0 || exporter.failures >= MAX_TRIES || delay > MAX_WAIT_MS ? reasonOf(error) : undefined;
      if (failure) break;
      await setTimeout(delay);
    }
  }
  clearInterval(ticking);
  exporter.close();
  const unsent = failure ? allProjects(store).reduce((sum, { dir }) => sum + unsentEvents(dir, destination), 0) : 0;
  return { protocol: destination.protocol, url: destination.url, ...exporter.totals, unsent, failure };
}
