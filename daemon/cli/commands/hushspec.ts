import { type Command, Option } from "commander";

const DOCUMENT = "a file, `builtin:NAME`, or an https: URL that has been fetched";

export function addHushSpecCommands(program: Command): void {
  const hushspec = program
    .command("hushspec")
    .description("validate, resolve, try, fetch and verify HushSpec documents")
    .addHelpText("after", '\nTo enforce documents, name them in .shiin/policy.toml: hushspec = ["builtin:default"]');

  hushspec
    .command("validate")
    .description("report every problem in documents and in what they extend")
    .argument("[documents...]", `each ${DOCUMENT}; by default those that the policy names`)
    .option("--json", "print JSON")
    .action(async (documents, options) =>
      (await import("../hushspec/documents.ts")).validateDocuments(documents, options),
    );

  hushspec
    .command("resolve")
    .description("print a document merged with all that it extends, and its content hash")
    .argument("<document>", DOCUMENT)
    .addOption(new Option("--canonical", "print the exact text that is hashed").conflicts("json"))
    .option("--json", "print JSON")
    .action(async (document, options) => (await import("../hushspec/documents.ts")).resolve(document, options));

  hushspec
    .command("eval")
    .description("decide one HushSpec action by one document, exactly as the specification does")
    .argument("<document>", DOCUMENT)
    .option("--type <type>", "file_read, file_write, patch_apply, shell_command, egress, tool_call, ...")
    .option("--target <target>", "the path, command, host or name")
    .option("--content <text>", "the text that is written or sent")
    .option("--action <file>", "the whole action as a JSON file, or - for standard input")
    .option("--json", "print the receipt")
    .addHelpText(
      "after",
      "\nAuthorizes and records nothing. Exits 0 for allow, 1 for deny or an error, 2 for warn." +
        "\nTo see what Shiin makes of a real command, with the files that it reaches, use `shiin explain`." +
        "\n\nExample:\n  shiin hushspec eval builtin:default --type egress --target example.com",
    )
    .action(async (document, options) => (await import("../hushspec/eval.ts")).evaluateOne(document, options));

  hushspec
    .command("test")
    .description("run cases in HushSpec's test format")
    .argument("<paths...>", "test files, or folders to search for *.test.yaml")
    .option("--tag <tag>", "only the cases with this tag; may be repeated", (tag, tags: string[] = []) => [
      ...tags,
      tag,
    ])
    .option("--json", "print JSON")
    .action(async (paths, options) => (await import("../hushspec/test.ts")).test(paths, options));

  hushspec
    .command("fetch")
    .description("download https: documents and store pinned copies, so that deciding needs no network")
    .argument("[documents...]", "URLs, or files that extend one; by default those that the policy names")
    .option("--update", "accept a change in a document whose reference has no pin")
    .option("--signatures", "also fetch the signature beside each document")
    .option("--json", "print JSON")
    .action(async (documents, options) => (await import("../hushspec/documents.ts")).fetch(documents, options));

  hushspec
    .command("verify")
    .description("check a document's detached signature")
    .argument("<document>", DOCUMENT)
    .requiredOption("--keyring <file>", "a HushSpec keyring, or one public key in PEM")
    .option("--sig <file>", "the signature (default: beside the document)")
    .option("--now <time>", "the time at which to check it")
    .option("--last-seen-version <number>", "refuse a lower policy_version")
    .option("--json", "print JSON")
    .action(async (document, options) => (await import("../hushspec/verify.ts")).verifyDocument(document, options));

  hushspec
    .command("receipts")
    .description("show the latest of this project's stored HushSpec receipts")
    .argument("[count]", "how many", "20")
    .option("--json", "print JSON")
    .action(async (count, options) => (await import("../hushspec/receipts.ts")).listReceipts(count, options));

  hushspec
    .command("posture")
    .description("show each agent session's posture and spending, or send one a signal")
    .argument("[session]", "a session's id")
    .addOption(
      new Option("--signal <signal>", "follow the transition for this signal").choices([
        "user_approval",
        "user_denial",
        "pattern_match",
      ]),
    )
    .addOption(
      new Option("--reset", "start the session again, in the initial state with nothing spent").conflicts("signal"),
    )
    .option("--json", "print JSON")
    .action(async (session, options) => (await import("../hushspec/posture.ts")).posture(session, options));
}
