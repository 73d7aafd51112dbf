// Holds opencode to a launch's permissions. opencode loads this file as a plugin.
//
// Its settings cannot say "at most this", because the last rule that matches decides: a rule of ours would
// either give way to the user's `allow` or lift the user's `deny`. A plugin sees the rules once they are merged.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";

interface Rule {
  glob: string;
  allow: boolean;
}

interface Options {
  permissions: { approvals: "ask" | "edits" | "all"; read_only: boolean; tools: Rule[]; skills: Rule[] };
  tool_server: string;
  /** The notification that tells the bridge that this plugin is in force. */
  loaded: string;
  /** The method of the notification that follows each call of the model. */
  step: string;
}

type Action = "allow" | "ask" | "deny";
/** Actions by a glob over what a tool is used on: a command, a file or a skill. */
type Patterns = Record<string, Action>;

/** opencode's whole configuration, or that of one of its agents. */
interface Scope {
  permission?: Record<string, Action | Patterns>;
}

interface Config extends Scope {
  agent?: Record<string, Scope>;
  mcp?: Record<string, unknown>;
}

interface Call {
  sessionID: string;
  callID?: string;
}

interface PermissionRequest {
  sessionID: string;
  permission: string;
  patterns: string[];
  metadata: object;
  tool?: { callID: string };
}

type Input = Record<string, unknown>;

/** Tools that change nothing outside the conversation. A sub-agent's calls are checked one by one. */
const HARMLESS = new Set([
  "glob",
  "grep",
  "invalid",
  "list_mcp_resource_templates",
  "list_mcp_resources",
  "lsp",
  "question",
  "read",
  "read_mcp_resource",
  "skill",
  "task",
  "todowrite",
  "webfetch",
  "websearch",
]);

/** The tools that opencode's rules know as `edit`. */
const EDITS = new Set(["apply_patch", "edit", "write"]);

/** How a sub-agent's prompt names a file, which opencode then reads whatever its rules say. */
const MENTION = /(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)/g;

function matches(glob: string, text: string, flags = ""): boolean {
  const source = glob.replaceAll(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".");
  return new RegExp(`^${source}$`, `s${flags}`).test(text);
}

/** Whether our rules allow something that goes by any of `names`. */
function allows(rules: Rule[], names: string[]): boolean {
  return rules.findLast(({ glob }) => names.some((name) => matches(glob, name, "i")))?.allow ?? true;
}

/** The denials to which no later rule makes an exception. What they match can be hidden from the model. */
function finalDenials(rules: Rule[]): [string, Action][] {
  return rules.slice(rules.findLastIndex((rule) => rule.allow) + 1).map(({ glob }) => [glob, "deny"]);
}

/** An object with the entries in this order. Of two with the same key, the later one counts. */
function ordered<T>(entries: [string, T][]): Record<string, T> {
  return Object.fromEntries(entries.filter(([name], at) => entries.findLastIndex(([it]) => it === name) === at));
}

/** All that a scope says about one permission, in order. */
function rulesFor(scope: Scope, permission: string): [string, Action][] {
  return Object.entries(scope.permission ?? {})
    .filter(([glob]) => matches(glob, permission))
    .flatMap(([, rule]) => Object.entries(typeof rule === "string" ? { "*": rule } : rule));
}

function append(scope: Scope, permission: string, rules: [string, Action][]): void {
  scope.permission = ordered([...Object.entries(scope.permission ?? {}), [permission, ordered(rules)]]);
}

/** Gives each permission an action that any rule of the scope's own overrides. */
function prepend(scope: Scope, permissions: string[], action: Action): void {
  const own = Object.entries(scope.permission ?? {});
  const defaults = permissions.map((name): [string, Action] => [`${name} *`, action]);
  // To opencode, `name *` also matches `name`, and so a default need not share a key with the user's rule.
  scope.permission = ordered([...defaults, ...own]);
}

/** Has opencode ask about commands, edits and the tools of `servers`, unless it denies them. */
function askFirst(config: Config, servers: string[]): void {
  const mcp = servers.map((server) => `${prefix(server)}*`);
  const agents = (config.agent ??= {});
  prepend(config, ["bash", "edit", ...mcp], "ask");
  // These built-in agents have denials, which the defaults above would lift.
  prepend((agents.explore ??= {}), ["edit", ...mcp], "deny");
  prepend((agents.plan ??= {}), ["edit"], "deny");
  for (const scope of [config, ...Object.values(agents)]) {
    for (const permission of ["bash", "edit"]) {
      const rules = rulesFor(scope, permission);
      append(scope, permission, rules.map(([pattern, action]) => [pattern, action === "deny" ? action : "ask"]));
    }
  }
}

/** What the names of an MCP server's tools begin with. */
function prefix(server: string): string {
  return `${server.replaceAll(/[^\w-]/g, "_")}_`;
}

function key({ sessionID, callID }: Call): string {
  return `${sessionID} ${callID}`;
}

export default async function threadkeeper({ worktree }: { worktree: string }, options: Options) {
  // A command that starts another opencode passes this plugin on to it.
  if (!process.argv.includes("acp")) return {};

  const { approvals, read_only: readOnly, tools, skills } = options.permissions;
  const calls = new Map<string, { tool: string; input: Input; asked: boolean }>();
  let servers: string[] = [];
  /** The user's own rules about edits, for each scope. */
  let editRules: [string, Action][][] = [];
  /** The session that the bridge knows. Any other is a sub-agent's. */
  let conversation: string | undefined;

  /** One server's name can begin with another's, so a tool is ours only if it can be nobody else's. */
  function mcpTool(name: string) {
    const server = [...servers, options.tool_server].find((it) => name.startsWith(prefix(it)));
    return server === undefined ? undefined : { server, tool: name.slice(prefix(server).length) };
  }

  function objection(tool: string, input: Input): string | undefined {
    const mcp = mcpTool(tool);
    const alias = mcp ? `mcp__${mcp.server}__${mcp.tool}` : EDITS.has(tool) ? "edit" : tool;
    if (!allows(tools, [tool, alias])) return `The current mode does not allow the tool ${tool}.`;
    if (tool === "skill" && !allows(skills, [String(input.name)])) {
      return `The current mode does not allow the skill ${input.name}.`;
    }
    if (readOnly && !HARMLESS.has(tool) && mcp?.server !== options.tool_server) {
      return `The current mode is read-only, so ${tool} is not allowed.`;
    }
    return undefined;
  }

  function userAsksAbout(file: string): boolean {
    return editRules.some((rules) => rules.findLast(([pattern]) => matches(pattern, file))?.[1] === "ask");
  }

  function isFile(path: string): boolean {
    return existsSync(resolve(worktree, path.replace(/^~\//, `${homedir()}/`)));
  }

  function withoutMentions(prompt: string): string {
    return prompt.replaceAll(MENTION, (mention, path) => (path && isFile(path) ? path : mention));
  }

  /** opencode passes a request on to the bridge only if it is the conversation's own, and then with little in it. */
  function complete(request: PermissionRequest): void {
    const { sessionID, permission, patterns } = request;
    const call = calls.get(key({ sessionID, callID: request.tool?.callID }));
    if (call && permission === "bash") call.asked = true;
    request.sessionID = conversation ?? sessionID;
    request.metadata = {
      ...request.metadata,
      threadkeeper: {
        permission,
        mcp: mcpTool(permission),
        call: call && { tool: call.tool, input: call.input },
        user_asks: permission !== "edit" || patterns.some(userAsksAbout),
      },
    };
  }

  return {
    async config(config: Config) {
      const scopes = () => [config, ...Object.values(config.agent ?? {})];
      servers = Object.keys(config.mcp ?? {}).filter((server) => server !== options.tool_server);
      editRules = scopes().map((scope) => rulesFor(scope, "edit"));
      if (approvals !== "all") askFirst(config, servers);
      for (const scope of scopes()) {
        append(scope, "skill", [...rulesFor(scope, "skill"), ...finalDenials(skills)]);
        for (const [glob] of finalDenials(tools)) append(scope, glob.toLowerCase(), [["*", "deny"]]);
      }
      process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: options.loaded })}\n`);
    },

    async "chat.message"({ sessionID }: Call) {
      conversation ??= sessionID;
    },

    async "tool.execute.before"(call: Call & { tool: string }, { args: input }: { args: Input }) {
      const reason = objection(call.tool, input);
      if (reason) throw new Error(reason);
      if (call.tool === "task") input.prompt = withoutMentions(String(input.prompt));
      calls.set(key(call), { tool: call.tool, input, asked: false });
    },

    /** The last hook before a command runs. */
    async "shell.env"(call: Call, { env }: { env: Record<string, string> }) {
      // opencode asks only about the programs that it finds in a command, and `> file` has none.
      if (approvals !== "all" && !calls.get(key(call))?.asked) {
        throw new Error("This command names no program, so it cannot be approved. Put `true;` before it.");
      }
      // With the password, a command could answer opencode's permission requests over HTTP.
      env.OPENCODE_SERVER_PASSWORD = "";
    },

    async event({ event }: { event: { type: string; properties: PermissionRequest & { part?: { type: string } } } }) {
      // The prompt's result counts only the last call of the model, and no sub-agent's.
      if (event.type === "message.part.updated" && event.properties.part?.type === "step-finish") {
        process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: options.step, params: event.properties.part })}\n`);
      }
      if (event.type === "permission.asked") complete(event.properties);
      if (event.type === "session.idle" && event.properties.sessionID === conversation) calls.clear();
    },
  };
}
