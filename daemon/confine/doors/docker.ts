// docker's door: the caller's view of the disk, with the engine's socket and docker's settings. Its own plugins stay,
// its credential helpers run outside, and whatever else it starts runs inside.
import { createHash, randomBytes } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { attempt, realDisk } from "../../base/disk.ts";
import { readJson } from "../../base/files.ts";
import { INSIDE, type Regions } from "../mounts.ts";
import { DoorRefusal, type KeeperAnswer, pick, runOutside, STAY } from "./answers.ts";
import { isDecided, isNamed, lend, type Visit } from "./visit.ts";

/** A Compose file or `-e NAME` may use any variable, so all come through but those that steer docker itself. */
const FROM_INSIDE =
  /^(?!(?:LD_|DOCKER_(?!BUILDKIT$|DEFAULT_PLATFORM$)|BUILDX_|BUILDKIT_(?!PROGRESS$)|GO[A-Z]+$|XDG_|SSL_|SSH_|OTEL_|GCONV|GLIBC)|(?:PATH|HOME|TMPDIR|\w*_proxy)$)/i;
const STARTS_SERVICES = /^(?:up|run|create|build|watch)$/;
const ENV_FILE = /^\.env(?:\..+)?$/;

export async function answerDocker(visit: Visit): Promise<KeeperAnswer> {
  const { program, standIn, hostEnv, places } = visit;
  const { cwd, args } = standIn;
  const settings = hostEnv.DOCKER_CONFIG ?? join(places.home, ".docker");
  const engine =
    hostEnv.DOCKER_HOST || contextEngineOf(settings, hostEnv.DOCKER_CONTEXT) || "unix:///var/run/docker.sock";
  const redirect = ["DOCKER_HOST", "DOCKER_CONTEXT"].find((name) => standIn.env[name] !== hostEnv[name]);
  if (redirect || !engine.startsWith("unix://")) {
    const cause = redirect ? `${redirect} from inside does not reach it` : "its engine is on another machine";
    throw new DoorRefusal(
      `${program.name} did not run, because ${cause}. \`shiin outside -- COMMAND\` asks to run it unconfined.`,
    );
  }
  const { effects, openings, command } = await visit.decide({ argv: [program.name, ...args], cwd, variables: {} });
  const lent = `${INSIDE}/${randomBytes(12).toString("hex")}`;
  const [first, second] = command.split(" ").slice(1);
  const verb = program.name === "docker-compose" ? first : first === "compose" ? second : undefined;
  const plugins = realDisk.list(join(settings, "cli-plugins")).map(({ name }) => join("cli-plugins", name));
  const parts = ["config.json", "contexts", ...plugins].flatMap((name) => lend(join(settings, name), join(lent, name)));
  return visit.open({
    program: [program.file, program.name, ...args],
    cwd,
    env: {
      ...pick(standIn.env, FROM_INSIDE),
      DOCKER_CONFIG: lent,
      DOCKER_HOST: `unix://${INSIDE}/docker.sock`,
      BUILDX_CONFIG: join(visit.temp, "buildx"),
    },
    openings,
    shape(regions) {
      if (STARTS_SERVICES.test(verb ?? "")) unmaskEnvFiles(regions, cwd);
      return [...parts, ...lend(engine.slice("unix://".length), `${INSIDE}/docker.sock`)];
    },
    reaches: (address) => isDecided(effects, address),
    route(started) {
      const isInstalled = !visit.isProjects(started.file);
      const helper = started.argv.find((word) => /^docker-credential-[\w-]+$/.test(basename(word)));
      if (
        helper !== undefined &&
        /^(?:get|list)$/.test(started.argv.at(-1) ?? "") &&
        isNamedDocker(started.parentArgv)
      ) {
        const argv = [basename(helper), started.argv.at(-1) ?? ""];
        return runOutside(["/usr/bin/env", "env", ...argv], "/", hostEnv);
      }
      const isDockers = isNamed(started, /^docker(?:-(?:compose|buildx))?$/) && /^docker/.test(basename(started.file));
      return isInstalled && isDockers ? STAY : undefined;
    },
  });
}

function isNamedDocker([first = ""]: string[]): boolean {
  return basename(first).startsWith("docker");
}

/** Services that were started from a mask would run with empty passwords. */
function unmaskEnvFiles(regions: Regions, folder: string): void {
  for (const [path, { kind, access }] of regions) {
    if (kind === "file" && access === "none" && dirname(path) === folder && ENV_FILE.test(basename(path)))
      regions.set(path, { kind, access: "read" });
  }
}

function contextEngineOf(settings: string, named: string | undefined): string | undefined {
  return attempt(() => {
    const name = named ?? (readJson(join(settings, "config.json")) as { currentContext: string }).currentContext;
    const file = join(settings, "contexts/meta", createHash("sha256").update(name).digest("hex"), "meta.json");
    return (readJson(file) as { Endpoints: { docker: { Host: string } } }).Endpoints.docker.Host;
  });
}
