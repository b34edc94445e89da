// `shiin setup --managed`: prints the administrator's files, and changes nothing.
import { locateHome } from "../../base/home.ts";
import { managedFile } from "../../hosts/inspect.ts";
import { chooseManager } from "../../install/service/choose.ts";
import { warn } from "../output.ts";
import { chooseHosts } from "./hooks.ts";
import { type SetupOptions, userHooks } from "./options.ts";

/** Only the files' text goes to stdout, so that one host's can be piped into place. */
export async function printManaged({ host, explicitAllow = true }: SetupOptions): Promise<void> {
  const home = locateHome();
  const options = userHooks(home, chooseManager(home), explicitAllow);
  for (const each of chooseHosts(host)) {
    const { path, text, note } = await managedFile(each, options);
    warn(`For ${each.title}, merge this into ${path}. ${note}`);
    process.stdout.write(`${text.trimEnd()}\n`);
  }
  warn(`The hooks use this account's ${home.dir}, which \`shiin setup\` prepares. Other accounts would be denied.`);
}
