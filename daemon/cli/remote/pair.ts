// `shiin remote pair`.
import { renderUnicodeCompact } from "uqr";
import { channelsOf } from "../../../client/approver/pairing.ts";
import { Code, ShiinError } from "../../../proto/codes.ts";
import type { NewDevice } from "../../../proto/remote.ts";
import { type Config, readConfig } from "../../base/config.ts";
import type { Home } from "../../base/home.ts";
import { requireRoom } from "../../operator/devices.ts";
import { awaitCandidate, dismissDevice } from "../../remote/pairing.ts";
import { allDevices } from "../../store/devices.ts";
import { connectAsOperator, requireTerminal } from "../approvals/operator.ts";
import { duration } from "../approvals/wording.ts";
import { askToConfirm } from "../ask.ts";
import { openHere } from "../here.ts";
import { colour, print, warn, warnIfUnrecorded } from "../output.ts";

interface Paired {
  name: string;
  fault?: string;
  unrecorded?: string;
}

export async function pairCommand({ here = false }): Promise<void> {
  requireTerminal("remote pair");
  const { home, store, workspace } = openHere();
  const settings = requireSettings(home);
  requireRoom(allDevices(store), here && !workspace.enrolled);
  const operator = await connectAsOperator();
  const { name, code, secrets } = await awaitCandidate(settings, showLink);

  print("", `A device that calls itself ${colour.bold(name)} has replied. The code is ${colour.bold(code)}`, "");
  let paired: Paired;
  try {
    if (!(await askToConfirm("Does your phone show the same code?"))) {
      throw new ShiinError(Code.wrongCredential, "Not paired, and the link no longer works.", {
        remedy: "If the codes differed, someone else has seen the link. Run `shiin remote pair` again, in private.",
      });
    }
    const device: NewDevice = { name, workspace: workspace.root, here, secrets };
    paired = await operator.call<Paired>("shiin.remote.pair", device);
  } catch (error) {
    await dismissDevice(secrets);
    throw error;
  }
  warnIfUnrecorded(paired.unrecorded);
  if (paired.fault) warn(`The daemon cannot reach the device yet, and keeps trying. ${paired.fault}`);
  const { alerts } = await channelsOf(secrets.secret);
  print(
    `Paired ${paired.name}, for ${here ? "this project" : "every project"}.`,
    "",
    "To be notified, subscribe in the ntfy app to this topic. The page can copy it for you.",
    `  ${settings.server.replace(/\/+$/, "")}/${alerts}`,
    `The phone is asked when a terminal has not answered in ${duration(settings.away_after_seconds)}, or at once after \`shiin remote away\`.`,
  );
}

function requireSettings(home: Home): Config["remote"] {
  const { remote } = readConfig(home);
  const missing = (["server", "page"] as const).filter((key) => remote[key] === "");
  if (missing.length === 0) return remote;
  throw new ShiinError(
    Code.invalidConfig,
    `Pairing needs \`${missing.join("` and `")}\` under [remote] in ${home.config}.`,
    {
      remedy:
        '`server` is an ntfy server, such as "https://ntfy.sh". `page` is where you published `shiin remote page DIR`.',
    },
  );
}

function showLink(link: string): void {
  // White on black whatever the terminal's own colours, since not every camera reads an inverted code.
  const rows = renderUnicodeCompact(link, { border: 2 }).split("\n");
  print("", ...rows.map((row) => `\x1b[97;40m${row}\x1b[0m`), "", link, "");
  print("Scan the code with your phone, or open the link there. It works once. Waiting for the phone…");
}
