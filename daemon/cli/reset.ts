import { locateHome } from "../base/home.ts";
import { printable } from "../base/text.ts";
import { projectsToForget, resetDatabase } from "../operator/reset.ts";
import { askToConfirm } from "./ask.ts";
import { print, warnIfUnrecorded } from "./output.ts";

export async function reset({ yes = false }): Promise<void> {
  const home = locateHome();
  const projects = await projectsToForget(home);
  const listed = projects.map((root) => `  ${printable(root)}`);
  if (!yes) {
    if (projects.length > 0) print("These projects would lose their trusted policy:", ...listed);
    print("For a forgotten passphrase, `shiin passphrase --forgot` is enough.");
    if (!(await askToConfirm("Forget every trusted policy, task, grant and the passphrase? Audit logs are kept."))) {
      process.exitCode = 1;
      return print("Nothing was changed.");
    }
  }
  const { result: aside, unrecorded } = await resetDatabase(home, projects);
  print(`Shiin has an empty database.${aside ? ` The old one is in ${aside}.` : ""}`);
  if (projects.length > 0)
    print(
      "No policy file is trusted now, so none allows anything. Run `shiin trust` in each of these projects:",
      ...listed,
    );
  else print("No policy file is trusted now, so none allows anything. Run `shiin trust` in each project.");
  warnIfUnrecorded(unrecorded?.describe());
}
