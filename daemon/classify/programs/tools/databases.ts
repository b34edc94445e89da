// Database clients. Given SQL that we can read, its statements are all they do.

import type { Effect } from "../../../engine/action.ts";
import { atPort } from "../../network.ts";
import type { Args } from "../../options.ts";
import type { Call, Programs } from "../../program.ts";
import { classifySql } from "../../sql/classify.ts";
import type { Dialect } from "../../sql/tokens.ts";
import { isKnown, NUMBER } from "../../words.ts";
import { noticeMention } from "./control.ts";
import { stdinOf, textOf } from "./input.ts";

/** Reports the statements in `texts`, or else those on standard input. */
function runSql(call: Call, texts: string[], dialect: Dialect): Effect[] {
  const given = texts.length === 0 && call.piped ? [stdinOf(call)] : texts;
  if (given.length === 0) call.tool();
  if (!given.every(isKnown)) call.unknown("its SQL is decided at run time");
  const effects = given.filter(isKnown).flatMap((text) => classifySql(text.replaceAll(NUMBER, "0"), dialect));
  for (const effect of effects) {
    call.effect(effect);
    if (effect.confidence === "opaque") noticeMention(call, effect.value);
  }
  return effects;
}

/** Everything that a client is told about where its server is. */
interface Server {
  hosts: (string | undefined)[];
  ports: (string | undefined)[];
  usualPort: number;
}

/** With no host, a client uses this machine's socket. */
function connect(call: Call, { hosts, ports, usualPort }: Server, effects: Effect[]): void {
  const changes = effects.some(({ action_type }) => action_type !== "db.query");
  for (const host of hosts) {
    if (!host || host.startsWith("/")) continue;
    const isLocal = /(^|[@/])(localhost|127\.0\.0\.1)([:/]|$)/.test(host);
    call.connect(atPort(host, ports, usualPort), changes && !isLocal ? { signals: ["remote_write"] } : {});
  }
}

function describePsql(call: Call, args: Args): void {
  const texts = [...args.values("--command"), ...args.values("--file").map((file) => textOf(call, file))];
  if (args.has("--list")) texts.push("\\l");
  // A variable is pasted into the SQL, unless it is one of psql's own switches.
  if (!args.values("--set").every((setting) => /^(ON_ERROR_STOP|VERBOSITY|ECHO)=\w+$/.test(setting)))
    call.unknown("its variables may hold SQL");
  if (args.value("--output")?.startsWith("|")) call.unknown("its output goes to a command");
  const databases = [...args.values("--dbname"), ...args.operands.slice(0, 1)];
  const hosts = databases.flatMap((database) => [
    /^postgres(ql)?:\/\/[^/?]/.test(database) ? database : undefined,
    ...[...database.matchAll(/\bhost(?:addr)?\s*=\s*'?([^\s'&]+)/g)].map(([, host]) => host),
  ]);
  if (databases.some((database) => /\b(service|options)\s*=|\?.*%/.test(database)))
    call.unknown("where it connects cannot be told");
  hosts.push(args.value("--host") ?? call.env.get("PGHOST"));
  const ports = databases.flatMap((database) =>
    [...database.matchAll(/\bport\s*=\s*'?([^\s'&]*)/g)].map(([, port]) => port),
  );
  const server = { hosts, ports: [...ports, args.value("--port") ?? call.env.get("PGPORT")], usualPort: 5432 };
  connect(call, server, runSql(call, texts, "postgres"));
}

function describeSqlite(call: Call, args: Args): void {
  const [database = ":memory:", ...texts] = args.operands;
  const early = [...args.values("-init").map((file) => textOf(call, file)), ...args.values("-cmd")];
  const effects = [...(early.length > 0 ? runSql(call, early, "sqlite") : []), ...runSql(call, texts, "sqlite")];
  if (/^(:memory:|)$/.test(database)) return;
  if (/^file:.*%/.test(database)) call.unknown("its database's name is not understood");
  const path = database.replace(/^file:(?:\/\/[^/]*)?([^?#]*).*$/s, "$1");
  call.read(path);
  const onlyReads = effects.length > 0 && effects.every(({ action_type }) => action_type === "db.query");
  if (!args.has("-readonly") && !(onlyReads && call.kindOf(path))) call.write(path);
}

export const DATABASES: Programs = {
  psql: {
    kind: "plain",
    harmless: /^PG(HOST|PORT|USER|PASSWORD|DATABASE|SSLMODE|CONNECT_TIMEOUT)$/,
    options: {
      flags: `-l|--list -X|--no-psqlrc -q|--quiet -t|--tuples-only -A|--no-align -x|--expanded -w|--no-password -a|--echo-all
        -e|--echo-queries -1|--single-transaction --csv -H|--html -V`,
      values: "-U|--username -p|--port -F|--field-separator -P|--pset",
      settings: "-c|--command -f|--file -d|--dbname -h|--host -v|--set|--variable",
      writes: "-o|--output -L|--log-file",
    },
    describe: describePsql,
  },
  "mysql mariadb": {
    kind: "plain",
    harmless: /^MYSQL_(HOST|TCP_PORT|PWD)$/,
    options: {
      flags:
        "-B|--batch -N|--skip-column-names -s|--silent -t|--table -r|--raw -E|--vertical -v|--verbose -f|--force -V",
      optional: "-p|--password",
      values:
        "-u|--user -P|--port -D|--database -S|--socket --protocol --default-character-set --ssl-mode --connect-timeout",
      settings: "-e|--execute -h|--host",
    },
    describe(call, args) {
      const texts = args.has("-e") ? [args.values("-e").join(" ")] : [];
      const hosts = [args.value("--host") ?? call.env.get("MYSQL_HOST")];
      const ports = [args.value("--port") ?? call.env.get("MYSQL_TCP_PORT")];
      connect(call, { hosts, ports, usualPort: 3306 }, runSql(call, texts, "mysql"));
    },
  },
  sqlite3: {
    kind: "plain",
    options: {
      whole: true,
      flags:
        "-readonly -header -noheader -column -csv -json -line -list -table -box -markdown -batch -bail -echo -safe -version",
      values: "-separator -nullvalue -newline",
      settings: "-cmd -init",
    },
    describe: describeSqlite,
  },
  "redis-cli valkey-cli": {
    kind: "tool",
    operands: "operand",
    describe(call) {
      const value = call.words.find((word) => /^flush(all|db)$/i.test(word));
      if (value) call.effect({ kind: "sql", value, confidence: "inferred", action_type: "db.mutate" });
    },
  },
  "createdb dropdb pg_restore": {
    kind: "tool",
    operands: "operand",
    describe: (call) =>
      call.effect({ kind: "migration", value: call.name, confidence: "inferred", action_type: "db.schema_change" }),
  },
};
