// The machine's side of pairing, up to the moment when the person compares the codes.
import { hostname } from "node:os";
import { seal, Unsealer } from "../../client/approver/channel.ts";
import {
  channelsOf,
  type Greeting,
  greetingChannel,
  invitationLink,
  invite,
  MAX_DEVICE_NAME,
} from "../../client/approver/pairing.ts";
import { Code, ShiinError } from "../../proto/codes.ts";
import type { DeviceSecrets } from "../../proto/remote.ts";
import { validate } from "../../proto/validate.ts";
import type { Config } from "../base/config.ts";
import { printable } from "../base/text.ts";
import { publishSealed, Subscription } from "./ntfy.ts";

const LINK_MINUTES = 10;

/** A device that has replied. It can do nothing until the operator pairs it. */
export interface Candidate {
  name: string;
  code: string;
  secrets: DeviceSecrets;
}

/** Gives the first device that replies to a new link. `show` gets the link once the server is known to listen. */
export async function awaitCandidate(
  { server, token, page }: Config["remote"],
  show: (link: string) => void,
): Promise<Candidate> {
  const relay = { server, token: token || undefined };
  const { invitation, accept } = await invite(relay, hostname().replace(/\..*/, "").slice(0, MAX_DEVICE_NAME));
  const channel = await greetingChannel(invitation);
  const unsealer = new Unsealer(channel, 1);
  let subscription: Subscription | undefined;
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Candidate>((resolve, reject) => {
    const expired = new ShiinError(Code.timedOut, `No device used the link in ${LINK_MINUTES} minutes.`, {
      remedy: "Run `shiin remote pair` again for a new one.",
    });
    subscription = new Subscription(relay, channel.topic, {
      since: "all",
      opened() {
        if (timer) return;
        timer = setTimeout(reject, LINK_MINUTES * 60_000, expired);
        show(invitationLink(page, invitation));
      },
      async received(message) {
        try {
          const greeting = validate<Greeting>("remote-greeting", await unsealer.take(message));
          const { secret, code } = await accept(greeting);
          const secrets = { ...relay, page, public_key: greeting.public_key, secret };
          resolve({ name: printable(greeting.name.trim(), MAX_DEVICE_NAME), code, secrets });
        } catch {
          // Not from a device that has the link.
        }
      },
      dropped({ message }) {
        const remedy = "Check `server` and `token` under [remote] in config.toml.";
        if (!timer) reject(new ShiinError(Code.invalidConfig, message, { remedy }));
      },
    });
  }).finally(() => {
    clearTimeout(timer);
    subscription?.close();
  });
}

/** Tells a device that it is not paired. It can answer nothing whether or not it hears this. */
export async function dismissDevice(secrets: DeviceSecrets): Promise<void> {
  const { toDevice } = await channelsOf(secrets.secret);
  for (const message of await seal(toDevice, { removed: true })) {
    await publishSealed(secrets, toDevice.topic, message).catch(() => {});
  }
}
