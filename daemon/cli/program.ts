// Each module under commands/ only declares its commands. What a command does is imported when it runs,
// so that `--help` and the hook load nothing they do not use.
import { Command } from "commander";
import { VERSION } from "../base/install.ts";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addDaemonCommands } from "./commands/daemon.ts";
import { addEvidenceCommands } from "./commands/evidence.ts";
import { addExecCommands } from "./commands/exec.ts";
import { addHookCommands } from "./commands/hook.ts";
import { addHushSpecCommands } from "./commands/hushspec.ts";
import { addLearningCommands } from "./commands/learn.ts";
import { addMcpCommands } from "./commands/mcp.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addRemoteCommands } from "./commands/remote.ts";
import { addSetupCommands } from "./commands/setup.ts";
import { addTeamCommands } from "./commands/team.ts";
import { addUndoCommands } from "./commands/undo.ts";
import { expandTildes } from "./tilde.ts";

export function createProgram(): Command {
  const program = new Command("shiin")
    .description("Decides what AI coding agents may do, from one policy, and keeps the evidence.")
    .version(`shiin ${VERSION}`)
    .enablePositionalOptions()
    .hook("preAction", (_, command) => expandTildes(command))
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .showHelpAfterError("Add --help to see what the command takes.")
    .addHelpText("after", "\nStart with `shiin setup` in the project you want to protect.");

  program.commandsGroup("Setting up:");
  addSetupCommands(program);
  addDaemonCommands(program);
  program.commandsGroup("Policy:");
  addPolicyCommands(program);
  addLearningCommands(program);
  addHushSpecCommands(program);
  addTeamCommands(program);
  program.commandsGroup("Tasks and approvals:");
  addApprovalCommands(program);
  addRemoteCommands(program);
  program.commandsGroup("Undo:");
  addUndoCommands(program);
  program.commandsGroup("Evidence:");
  addEvidenceCommands(program);
  program.commandsGroup("Connecting agents:");
  addHookCommands(program);
  addExecCommands(program);
  addMcpCommands(program);
  return program;
}
