// The places where a notification can go. Each rejects with a cause that holds no URL.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { NtfyServer } from "../../proto/remote.ts";
import type { Config } from "../base/config.ts";
import { errnoOf } from "../base/files.ts";
import type { Notification } from "./notice.ts";
import { DeliveryError, deliver, topicUrl } from "./ntfy.ts";
import { paceOf } from "./pace.ts";

export type Recipient = (notification: Notification) => Promise<void>;

const DESKTOP_MS = 10_000;

/** By the name of their setting. */
export function configuredRecipients({ notify, remote }: Config, env: NodeJS.ProcessEnv): Map<string, Recipient> {
  const recipients = new Map<string, Recipient>();
  if (notify.desktop) recipients.set("desktop", (notification) => showOnDesktop(notification, env));
  if (notify.webhook) recipients.set("webhook", (notification) => postToWebhook(notification, notify.webhook));
  if (notify.ntfy) {
    const [, server = "", topic = ""] = /^(.*)\/([^/]*)$/.exec(notify.ntfy.replace(/\/*([?#].*)?$/, "")) ?? [];
    const token = server === remote.server.replace(/\/+$/, "") ? remote.token : undefined;
    recipients.set("ntfy", URL.canParse(server) ? topicRecipient({ server, token }, topic) : refuseWithoutTopic);
  }
  return recipients;
}

async function refuseWithoutTopic(): Promise<void> {
  throw new DeliveryError("`notify.ntfy` names only a server. End it with the name of a topic.", 400);
}

/** A tap opens `click`. There is no button, because every subscriber sees a button's request and it signs nothing. */
export function topicRecipient(relay: NtfyServer, topic: string, click?: string): Recipient {
  return async ({ title, body, event }) => {
    await paceOf(relay.server).message();
    const priority = event === "test" ? "default" : "high";
    await deliver(topicUrl(relay, topic, { title, priority, ...(click && { click }) }), { body });
  };
}

/** Slack reads `text` and Discord reads `content`. Each ignores the other members. */
function postToWebhook({ title, body, event, count, projects, agents }: Notification, url: string): Promise<void> {
  const text = `${title}. ${body}`;
  const json = { text, content: text, allowed_mentions: { parse: [] }, event, count, projects, agents };
  return deliver(url, { headers: { "content-type": "application/json" }, body: JSON.stringify(json) });
}

async function showOnDesktop({ title, body, detail }: Notification, env: NodeJS.ProcessEnv): Promise<void> {
  const text = detail ? `${body}\n${detail}` : body;
  const [program, ...args] = process.platform === "darwin" ? appleScriptFor(title, text) : notifySendFor(title, text);
  try {
    await promisify(execFile)(program, args, { env, timeout: DESKTOP_MS });
  } catch (error) {
    const why = errnoOf(error) === "ENOENT" ? "is not installed" : "failed, as it does outside a desktop session";
    throw new DeliveryError(`${program} ${why}.`, 400);
  }
}

function appleScriptFor(title: string, text: string): [string, ...string[]] {
  const script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
  return ["osascript", ...script.flatMap((line) => ["-e", line]), title, text];
}

/** It reads backslash escapes in the body, and the desktop reads markup. */
function notifySendFor(title: string, text: string): [string, ...string[]] {
  const escapes: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\" };
  return ["notify-send", "--app-name=Shiin", "--", title, text.replace(/[&<>\\]/g, (char) => escapes[char] ?? "")];
}
