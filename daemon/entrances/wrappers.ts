// What `shiin exec` and the MCP proxy ask of the gate, and what they are told.
import { existsSync } from "node:fs";
import { digestOf } from "../../proto/canonical.ts";
import type { Enforcement, ExecRequest } from "../../proto/enforcement.ts";
import { type McpRequest, resourceActionType, toolActionType } from "../../proto/mcp.ts";
import { canonicalPath } from "../base/paths.ts";
import type { Launchable } from "../confine/terms.ts";
import { admissionIn, decisionIn, type Outcome } from "../gate/outcome.ts";
import type { Proposal } from "../gate/proposal.ts";

/** Both wrappers wait for as long as the daemon shows that it is working. */
const SAVE_PATIENCE_MS = 45_000;

export function execProposal(request: ExecRequest): Proposal {
  const operations: Proposal["operations"] = [{ op: "exec", argv: request.argv }];
  return {
    ...basisOf(request),
    host: { name: "shiin-exec" },
    actionType: "shell.exec",
    operations,
    // The action's line joins the words, and an approval must tell `a b` from "a b".
    context: digestOf(request.argv),
    ...(request.confine && { launch: launchOf(request) }),
  };
}

/**
 * Bubblewrap gives a death by signal as an exit code, and a missing program in its own words. So this waits for the
 * program inside, and ends as `shiin exec` does without a sandbox. Signals go to the whole group, so it ignores them.
 */
const SUPERVISOR = String.raw`
  BEGIN { $SIG{__WARN__} = sub {} }
  sub end { syswrite STDERR, "shiin: $_[0]\n" if $_[0]; exit 1 }
  delete $ENV{PERL_BADLANG};
  my @signals = qw(HUP INT QUIT TERM USR1 USR2);
  my %received;
  $SIG{$_} = sub { $received{$_[0]} = 1 } for @signals;
  my $child = fork // end("The program could not be started: $!.");
  if (!$child) {
    exec { $ARGV[0] } @ARGV;
    end("$ARGV[0] was allowed, but could not be started (" . ({ 2 => "ENOENT", 8 => "ENOEXEC", 13 => "EACCES" }->{$! + 0} // $!) . ").");
  }
  1 until waitpid($child, 0) == $child;
  exit $? >> 8 unless my $number = $? & 127;
  my $signal = (qw(0 HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM))[$number];
  exit 130 if $signal eq 'INT' && $received{INT};
  end($signal !~ /^(INT|PIPE)$/ && 'The program was ended by ' . ($signal ? "SIG$signal." : "signal $number."));
`;

function launchOf({ argv, cwd }: ExecRequest): Launchable {
  const perl = existsSync("/usr/bin/perl") ? "/usr/bin/perl" : "perl";
  // -t keeps PERL5OPT from acting on the supervisor.
  const words = ["/usr/bin/env", "PERL_BADLANG=0", perl, "-t", "-e", SUPERVISOR, "--", ...argv];
  return {
    argvFor: (_words, _env, launcher) => (launcher.cwd === canonicalPath(cwd) ? words : undefined),
  };
}

export function mcpProposal(request: McpRequest): Proposal {
  const { server, call, definition, folders } = request;
  const isTool = "tool" in call;
  return {
    ...basisOf(request),
    host: { name: "shiin-mcp-proxy", tool: isTool ? call.tool : "resources/read" },
    actionType: isTool ? toolActionType(server, call.tool) : resourceActionType(server),
    operations: [
      isTool
        ? { op: "mcp-call", server, tool: call.tool, arguments: call.arguments ?? {} }
        : { op: "mcp-read", server, uri: call.uri },
    ],
    ambient: request.ambient,
    proxied: { definition, folders },
  };
}

/** For an outcome that has a decision. Only monitor mode then makes it abstain. */
export function enforcementOf(outcome: Outcome): Enforcement {
  const admission = admissionIn(outcome);
  const launcher = admission && [admission.program, admission.token];
  return { decision: decisionIn(outcome), monitored: outcome.kind === "abstain", notice: outcome.notice, launcher };
}

function basisOf({ id, agent, session, mode, workspace, cwd }: ExecRequest | McpRequest) {
  return { id, agent, session, mode, start: workspace, cwd, hold: "ticket" as const, patienceMs: SAVE_PATIENCE_MS };
}
