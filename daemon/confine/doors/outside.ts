// The door of a program that a rule sends outside, or that the person approved on a line with other code. Shiin does
// not know what such a program needs, so the call runs unconfined.
import { DoorRefusal, type KeeperAnswer, pick, runOutside } from "./answers.ts";
import { APPEARANCE, type Visit } from "./visit.ts";

/** They choose an account or a target, so the gate sees them and the program gets them. */
const TARGETS =
  /^(?:AWS_(?:PROFILE|REGION|DEFAULT_REGION)|CLOUDSDK_CORE_PROJECT|TF_(?:WORKSPACE|VAR_\w+|IN_AUTOMATION))$/;
/** These choose one too, but by naming a file or an address that confined code could supply. */
const REDIRECTS =
  /^(?:KUBECONFIG|(?:AWS|AZURE|CLOUDSDK|GOOGLE|TF|HELM|VAULT|DOCKER)_\w+|PG[A-Z]+|MYSQL_\w+|DATABASE_URL)$/;

/** Undefined if this call is not one that goes outside. */
export async function answerOutside(visit: Visit): Promise<KeeperAnswer | undefined> {
  const { program, standIn, command } = visit;
  const { doors } = command.terms;
  if (!doors?.programs.includes(program.name)) return undefined;
  const changed = Object.fromEntries(
    Object.entries(standIn.env).filter(([name, value]) => command.env[name] !== value),
  );
  const call = { argv: [program.name, ...standIn.args], cwd: standIn.cwd, variables: pick(changed, TARGETS) };
  if (!(await doors.goesOutside(call))) return undefined;
  // Without the variable, the program would act on some other target than the one that was meant.
  const dropped = Object.keys(changed).find((name) => REDIRECTS.test(name) && !TARGETS.test(name));
  if (dropped !== undefined) {
    throw new DoorRefusal(
      `${program.name} runs outside the sandbox, where ${dropped} from inside does not reach it, so it did not run. Use an option instead, or \`shiin outside -- COMMAND\`.`,
    );
  }
  await visit.decide(call);
  // The program may act on a host's settings, so whatever confined code has planted must be gone.
  await visit.doors.checkouts.settle();
  const env = { ...visit.hostEnv, ...pick(standIn.env, APPEARANCE), ...call.variables };
  return runOutside([program.file, ...call.argv], call.cwd, env);
}
