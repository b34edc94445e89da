// A shell leaves `~` as it is in quotes and in `--out=~/file`. Taken literally, it would make a folder named `~`.
import { homedir } from "node:os";
import type { Command } from "commander";

const PATH_OPTION = /<(?:file|dir|path)(?:\.\.\.)?>/i;
const PATH_ARGUMENT = /^(?:dir|folder|files?|paths|policy|source|request|documents?|public-key|scope-file)$/;

/** Changes the options and arguments that name files, which are told by what `--help` calls them. */
export function expandTildes(command: Command): void {
  for (const option of command.options) {
    const name = option.attributeName();
    const value: unknown = command.getOptionValue(name);
    if (value !== undefined && PATH_OPTION.test(option.flags)) command.setOptionValue(name, expanded(value));
  }
  for (const [index, argument] of command.registeredArguments.entries()) {
    if (PATH_ARGUMENT.test(argument.name())) command.processedArgs[index] = expanded(command.processedArgs[index]);
  }
}

function expanded(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(expanded);
  return typeof value === "string" ? value.replace(/^~(?=\/|$)/, () => homedir()) : value;
}
