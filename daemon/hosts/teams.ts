// Some hosts let a session start a team of agents, whose calls all pass the hook. The tool that sends one of them a
// message also reaches the person's other sessions, which may have other policies.
import { join } from "node:path";
import { realDisk } from "../base/disk.ts";
import { readSetting } from "./host-files.ts";
import { recordsIn } from "./shell/other-hooks.ts";

/**
 * Whether the session leads a team with this member. `folder` is the host's folder of user-level settings, and `leader`
 * the leader's name, where the host does not list it among the members.
 */
export function isTeammate(folder: string, session: string | undefined, address: string, leader?: string): boolean {
  const teams = realDisk.list(join(folder, "teams")).map(({ name }) => join(folder, "teams", name, "config.json"));
  return teams
    .filter((file) => session !== undefined && readSetting(file, ["leadSessionId"]) === session)
    .flatMap((file) => [...recordsIn(readSetting(file, ["members"])), { name: leader, agentId: leader }])
    .some(({ name, agentId }) => address === name || address === agentId);
}
