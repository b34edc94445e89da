// What a notification says. Only `detail` tells of the action, and it never leaves the machine.
import { basename } from "node:path";
import { plural } from "../base/text.ts";

export interface Notice {
  /** lock-out: a fault denies every action. guessing: wrong passphrases have locked the operator out for a while. */
  event: "hold" | "panic" | "lock-out" | "guessing" | "test";
  /** The project's folder. */
  project?: string;
  agent?: string;
  /** For the desktop alone. */
  detail?: string;
  /** False once there is no more need to say it. */
  isCurrent?(): boolean;
}

export interface Notification {
  event: Notice["event"];
  title: string;
  body: string;
  count: number;
  projects: string[];
  agents: string[];
  detail: string | undefined;
}

const MAX_NAME = 40;
const MAX_NAMES = 3;

/** `notices` are all of one event. */
export function notificationOf(notices: [Notice, ...Notice[]]): Notification {
  const [{ event, detail }] = notices;
  const projects = namesOf(notices.map(({ project }) => project && basename(project)));
  const agents = namesOf(notices.map(({ agent }) => agent));
  const [who, where, count] = [listed(agents), listed(projects), notices.length];
  const texts: Record<Notice["event"], [string, string]> = {
    hold: [
      count === 1 ? "Shiin: an action needs your answer" : `Shiin: ${plural(count, "action")} need your answer`,
      `From ${who} in ${where}.`,
    ],
    panic: ["Shiin: panic", "Every action of every agent is denied, until `shiin panic --lift`."],
    "lock-out": ["Shiin: agents are locked out", `A fault denies ${who} in ${where}. Run \`shiin doctor\` there.`],
    guessing: ["Shiin: wrong passphrases", "Several wrong passphrases were tried, so further ones are delayed."],
    test: ["Shiin: a test", "Notifications reach you here."],
  };
  const [title, body] = texts[event];
  return { event, title, body, count, projects, agents, detail: count === 1 ? detail : undefined };
}

/** An agent can choose these names, so they keep no character that makes markup, a mention or a link. */
function namesOf(given: (string | undefined)[]): string[] {
  const plain = (name: string) => name.slice(0, MAX_NAME).replace(/[^\p{L}\p{M}\p{N} '_-]/gu, "-");
  return [...new Set(given.flatMap((name) => (name ? plain(name) : [])))];
}

function listed(names: string[]): string {
  const more = names.length > MAX_NAMES ? [`${names.length - MAX_NAMES} more`] : [];
  return new Intl.ListFormat("en-GB").format([...names.slice(0, MAX_NAMES), ...more]);
}
