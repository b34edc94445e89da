// Subcommands that talk to another repository.

import { basename } from "node:path";
import { isTrue, rewritesOf } from "../../../../base/git-config.ts";
import type { Effect, GitBranch } from "../../../../engine/action.ts";
import { atPort, SSH_PORT, withoutRemotePath } from "../../../network.ts";
import type { Args } from "../../../options.ts";
import type { Extra } from "../../../program.ts";
import { isKnown } from "../../../words.ts";
import type { Git, Subcommands } from "./context.ts";
import { checkPull } from "./incoming.ts";
import { PUSH_OPTIONS, pushedBranches, pushRemotes } from "./push.ts";
import { acceptNames } from "./reading.ts";
import { checkStrategy } from "./refs.ts";

const RUNS_ELSEWHERE = "--upload-pack --receive-pack --exec";
const FETCH_VALUES = "--depth --deepen --shallow-since --shallow-exclude --filter --negotiation-tip -o|--server-option";
const OVERWRITES = "It can overwrite or delete history on the remote.";

/** Reports the connection to a remote's name, a URL or a path. Without one, git may choose any of its remotes. */
function contact(git: Git, target: string | undefined, branches?: GitBranch[]): void {
  const sends = branches !== undefined;
  if (target === undefined) {
    const names = git.remotes;
    for (const name of names.length > 0 ? names : ["origin"]) contact(git, name, branches);
    return;
  }
  const { call, config } = git;
  if (!isKnown(target)) {
    call.unknown("where it connects is decided at run time");
    return;
  }
  const extra: Extra & Pick<Effect, "branches"> = sends ? { signals: ["remote_write"], branches } : {};
  const pushUrls = sends ? config.get(`remote.${target}.pushurl`) : undefined;
  const urls = pushUrls ?? config.get(`remote.${target}.url`);
  const usesPushRewrites = sends && !pushUrls;
  if (urls) for (const url of urls) reach(git, rewritten(git, url, usesPushRewrites), { ...extra, remote: true });
  else if (/[:/]/.test(target) || call.kindOf(target)) reach(git, rewritten(git, target, usesPushRewrites), extra);
  // Git fails on a name that it does not know, unless an earlier command of the line adds it, which is held.
  else
    call.effect({
      kind: "host",
      value: target,
      confidence: "inferred",
      action_type: sends ? "net.connect" : "net.fetch",
      remote: true,
      ...extra,
    });
}

function reach(git: Git, url: string, extra: Extra): void {
  const { call } = git;
  const sends = extra.signals !== undefined;
  if (/^[\w+.-]+::/.test(url)) call.unknown("its transport is a program");
  else if (/^https?:\/\//i.test(url)) call.fetch(url, sends ? "POST" : "GET", extra);
  else if (!url.startsWith("file://") && /^[^/]+:/.test(url))
    call.connect(/^[\w+.-]+:\/\//.test(url) ? url : atPort(withoutRemotePath(url), [], SSH_PORT), extra);
  else if (extra.remote || sends) {
    call.effect({
      kind: "host",
      value: url,
      confidence: "exact",
      action_type: sends ? "net.connect" : "net.fetch",
      ...extra,
    });
  } else call.read(url.replace("file://", ""));
}

function rewritten({ config }: Git, url: string, usesPushRewrites = false): string {
  return (
    (usesPushRewrites ? rewritesOf(config, url, "pushinsteadof")[0] : undefined) ?? rewritesOf(config, url)[0] ?? url
  );
}

function describeFetch(git: Git, args: Args): void {
  const [remote, ...refspecs] = args.operands;
  acceptNames(git, args);
  checkStrategy(git, args);
  if (args.has("--multiple")) for (const each of args.operands) contact(git, each);
  else contact(git, args.has("--all") ? undefined : remote);
  const movesLocal = [...refspecs, ...args.values("--refmap")].filter((refspec) =>
    /:(?!refs\/remotes\/)./.test(refspec),
  );
  const forced = args.has("--force", "--prune", "--update-head-ok")
    ? movesLocal
    : movesLocal.filter((refspec) => refspec.startsWith("+"));
  if (forced.length > 0 || args.has("--prune-tags")) git.destroys("It can overwrite or delete local branches or tags.");
}

/** Whoever runs a remote's server sees the project already, so listing another repository there tells them nothing new. */
function describeListing(git: Git, { operands: [target] }: Args): void {
  const url = target !== undefined && isKnown(target) ? rewritten(git, target) : "";
  const [, host = ""] = /^https:\/\/([\w.-]+)\//.exec(url) ?? [];
  const isOnHost = (own: string) =>
    /^(?:https:\/\/(?:[^@/]*@)?([\w.-]+)\/|\w+@([\w.-]+):)/.exec(own)?.slice(1).includes(host);
  const urls = git.remotes.flatMap((name) => git.config.get(`remote.${name}.url`) ?? []);
  const isBeside = host !== "" && !git.config.has(`remote.${target}.url`) && urls.some(isOnHost);
  if (isBeside) reach(git, url, { remote: true });
  else contact(git, target);
}

function describePull(git: Git, args: Args): Promise<void> {
  const [remote, ...refspecs] = args.operands;
  describeFetch(git, args);
  return checkPull(
    git,
    remote,
    refspecs,
    args.has("--rebase") || isTrue(git.config.get("pull.rebase")?.at(-1)) ? "tree" : "merge",
  );
}

function describePush(git: Git, args: Args, isPlumbing = false): void {
  const [remote = args.value("--repo"), ...refspecs] = args.operands;
  acceptNames(git, args);
  for (const each of pushRemotes(git, remote)) contact(git, each, isPlumbing ? [{}] : pushedBranches(git, args, each));
  const remotes = remote === undefined ? git.remotes : [remote];
  const configured = (key: string) => remotes.flatMap((name) => git.config.get(`remote.${name}.${key}`) ?? []);
  const forces = (refspec: string) => /^(\+|:.)/.test(refspec);
  if (
    args.has("--force", "--force-with-lease", "--mirror", "--delete", "--prune") ||
    [...args.operands, ...(refspecs.every((refspec) => !refspec.includes(":")) ? configured("push") : [])].some(
      forces,
    ) ||
    configured("mirror").some(isTrue)
  ) {
    git.destroys(OVERWRITES);
  }
}

function describeRemote(git: Git, args: Args): void {
  const [verb, ...names] = args.operands;
  if (verb === undefined || verb === "get-url") return;
  // A remote's HEAD says which branch is its default, so only the remote itself may set it unasked.
  const movesHead = verb === "set-head" && (names.length > 1 || !args.has("--auto"));
  if (movesHead || !/^(show|update|prune|set-head)$/.test(verb)) git.configure();
  else if (names.length > 0) for (const name of verb === "set-head" ? names.slice(0, 1) : names) contact(git, name);
  else if (verb === "update") contact(git, undefined);
}

export const REMOTES: Subcommands = {
  fetch: {
    flags: "-f|--force -p|--prune -P|--prune-tags -u|--update-head-ok -m|--multiple --all",
    values: `${FETCH_VALUES} -j|--jobs`,
    settings: "--refmap",
    refused: `${RUNS_ELSEWHERE} --stdin`,
    describe: describeFetch,
  },
  pull: {
    flags: "-f|--force -p|--prune --all",
    optional: "-r|--rebase -S|--gpg-sign -j|--jobs",
    values: `${FETCH_VALUES} -X|--strategy-option`,
    settings: "-s|--strategy --refmap",
    refused: RUNS_ELSEWHERE,
    describe: describePull,
  },
  "ls-remote": {
    values: "--sort -o|--server-option",
    refused: RUNS_ELSEWHERE,
    describe: describeListing,
  },
  push: { ...PUSH_OPTIONS, refused: RUNS_ELSEWHERE, describe: describePush },
  "send-pack http-push": {
    ...PUSH_OPTIONS,
    refused: RUNS_ELSEWHERE,
    describe: (git, args) => describePush(git, args, true),
  },
  remote: { flags: "-a|--auto", values: "-t -m", describe: describeRemote },
  clone: {
    values: `${FETCH_VALUES} --origin -b|--branch -j|--jobs`,
    refused: "-u|--upload-pack -c|--config --template --separate-git-dir",
    describe(git, { operands: [source = "", folder = basename(source, ".git")] }) {
      reach(git, rewritten(git, source), {});
      git.call.mkdir(folder);
    },
  },
  "subtree lfs svn": {
    describe(git, args) {
      if (args.operands.some((word) => /^(push|dcommit)$/.test(word))) git.call.signal("remote_write");
      if (args.operands.some((word) => word.startsWith("+") || word === "migrate")) git.destroys(OVERWRITES);
    },
  },
  "send-email imap-send": { describe: (git) => git.call.signal("remote_write") },
};
