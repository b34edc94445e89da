import type { Command } from "commander";

const PAIR_HELP = `
It needs these in ~/.shiin/config.toml. docs/remote.md has the steps.
  [remote]
  server = "https://ntfy.sh"               # or your own ntfy server
  page = "https://shiin.example.com/"      # where you published \`shiin remote page\``;

export function addRemoteCommands(program: Command): void {
  const remote = program.command("remote").description("answer held actions from a phone");
  const devices = () => import("../remote/devices.ts");

  remote
    .command("pair")
    .summary("let a phone answer held actions")
    .description("Shows a QR code and a link for a phone to open. It needs the passphrase.")
    .option("--here", "the device answers only for this project")
    .addHelpText("after", PAIR_HELP)
    .action(async (options) => (await import("../remote/pair.ts")).pairCommand(options));

  remote
    .command("list")
    .description("list the paired devices, and what cannot be reached")
    .option("--json", "print JSON")
    .action(async (options) => (await devices()).listDevices(options));

  remote
    .command("remove")
    .description("unpair a device, and end the grants that it gave")
    .argument("<name>", "from `shiin remote list`")
    .action(async (name) => (await devices()).removeNamed(name));

  remote
    .command("away")
    .description("ask your devices at once, in place of an agent's own prompt")
    .action(async () => (await devices()).switchAway(true));

  remote
    .command("back")
    .description("ask at the terminal first again")
    .action(async () => (await devices()).switchAway(false));

  remote
    .command("test")
    .description("send a notification to every place that gets them")
    .action(async () => (await devices()).sendTest());

  remote
    .command("page")
    .description("write the approver's page, for any static HTTPS host")
    .argument("<dir>", "the folder to write it in")
    .action(async (dir) => (await import("../remote/page.ts")).writePage(dir));
}
