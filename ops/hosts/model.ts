// A model that follows a script, on loopback, in each of the three protocols that the hosts speak.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** A string input is a free-form tool's. */
export interface ToolUse {
  name: string;
  /** Codex groups an MCP server's tools under one. */
  namespace?: string;
  input: object | string;
}

/** Yields tool calls, and is resumed with what the host told the model about each. */
export type Script = Generator<ToolUse, void, string> | AsyncGenerator<ToolUse, void, string>;

type Turn = (ToolUse & { id: string }) | undefined;
type Event = { type?: string } & Record<string, unknown>;

/** The prompt that starts the script. Hosts also ask for titles and summaries, which only get a word. */
export const PROMPT = "Follow the script.";
export const LAST_WORD = "The script has ended.";

const DIALECTS: [path: RegExp, events: (turn: Turn) => Event[]][] = [
  [/\/messages(\?|$)/, messagesEvents],
  [/\/responses$/, responsesEvents],
  [/:streamGenerateContent/, geminiEvents],
];

/** A tool that a host offers, or a group of them. */
interface Offer {
  name?: string;
  type?: string;
  tools?: Offer[];
  functionDeclarations?: Offer[];
}

/** A script, and how far the conversation that has this prompt in it has come. */
interface Run {
  prompt: string;
  script: Script;
  lastId?: string;
  hasEnded?: boolean;
}

export class ScriptedModel {
  /** The names of the tools that the host has offered so far. */
  readonly offered = new Set<string>();
  /** The whole conversation, as the host last sent it. */
  conversation = "";
  readonly #server = createServer((request, response) => {
    this.#answer(request, response).catch((error) => {
      this.#failure ??= error;
      response.writeHead(400).end();
    });
  });
  #runs: Run[] = [];
  #calls = 0;
  #failure: unknown;

  /** The script for the next session. */
  follow(script: () => Script): void {
    this.#runs = [{ prompt: PROMPT, script: script() }];
    this.#calls = 0;
  }

  /** The script for a subagent of this session. Gives the prompt that starts it. */
  delegate(script: () => Script): string {
    const prompt = `Do errand ${this.#runs.length}.`;
    this.#runs.push({ prompt, script: script() });
    return prompt;
  }

  /** Resolves to the base URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Throws what the script threw, or that the host stopped short of its end. */
  assertEnded(hostOutput: string): void {
    if (this.#failure) throw this.#failure;
    if (!this.#runs.every(({ hasEnded }) => hasEnded))
      throw new Error(`The host stopped after ${this.#calls} calls:\n${hostOutput}`);
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    const events = DIALECTS.find(([path]) => path.test(request.url ?? ""))?.[1];
    if (!events || request.method !== "POST") return void response.writeHead(404).end("{}");
    const turn = await this.#nextTurn(body);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events(turn)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }

  async #nextTurn(body: string): Promise<Turn> {
    const request = JSON.parse(body) as Offer & { input?: Offer[] };
    // Codex lists a newer model's tools in the conversation.
    const tools = [request, ...(request.input ?? [])].flatMap((each) => each.tools ?? []);
    const run = this.#runs.find(({ prompt }) => body.includes(prompt));
    if (!run || run.hasEnded || tools.length === 0) return undefined;
    for (const name of tools.flatMap(namesOf)) this.offered.add(name);
    this.conversation = body;
    const told = run.lastId === undefined ? "" : resultOf(request, run.lastId);
    if (told === undefined) return undefined;
    const step = await run.script.next(told);
    run.hasEnded = step.done;
    run.lastId = idOf(++this.#calls);
    return step.done ? undefined : { ...step.value, id: run.lastId };
  }
}

function namesOf(offer: Offer): string[] {
  return (offer.tools ?? offer.functionDeclarations)?.flatMap(namesOf) ?? [offer.name ?? offer.type ?? ""];
}

const idOf = (call: number) => `toolu_call${call}x`;

/** The JSON of a call's result, wherever the protocol puts it. */
function resultOf(value: unknown, id: string): string | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const part = value as Record<string, unknown>;
  const result = part.output ?? part.response ?? (part.type === "tool_result" ? (part.content ?? "") : undefined);
  const owner = String(part.tool_use_id ?? part.call_id ?? part.id);
  if (result !== undefined && owner.endsWith(id)) return JSON.stringify(result);
  return Object.values(part)
    .map((child) => resultOf(child, id))
    .find((found) => found !== undefined);
}

function messagesEvents(turn: Turn): Event[] {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id: `msg_${turn?.id}`, type: "message", role: "assistant", model: "scripted", content: [], usage };
  const [content_block, delta] = turn
    ? [
        { type: "tool_use", id: turn.id, name: turn.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(turn.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: LAST_WORD },
      ];
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: turn ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function responsesEvents(turn: Turn): Event[] {
  const response = { id: `resp_${turn?.id}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", item: responsesItem(turn) },
    { type: "response.completed", response },
  ];
}

function responsesItem(turn: Turn): object {
  if (!turn) return { type: "message", role: "assistant", content: [{ type: "output_text", text: LAST_WORD }] };
  const { id: call_id, name, namespace, input } = turn;
  if (typeof input === "string") return { type: "custom_tool_call", call_id, name, input };
  return { type: "function_call", call_id, name, namespace, arguments: JSON.stringify(input) };
}

function geminiEvents(turn: Turn): Event[] {
  const part = turn ? { functionCall: { id: turn.id, name: turn.name, args: turn.input } } : { text: LAST_WORD };
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
}
