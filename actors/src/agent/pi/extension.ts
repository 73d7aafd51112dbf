// Threadkeeper's extension for Pi, which has no approvals or modes of its own. It checks each tool
// call against the mode, asks where approval is needed, and adds our tools and system prompt.
// Threadkeeper writes this file, and launch.json beside it, each time that it starts Pi.

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI, ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent";

interface Rule {
  glob: string;
  allow: boolean;
}

interface Launch {
  permissions: { approvals: "ask" | "edits" | "all"; read_only: boolean; tools: Rule[]; skills: Rule[] };
  system_prompt: string;
  tool_server: { name: string; command: string[] };
  /** The title by which Threadkeeper tells our dialog from those of other extensions. */
  approval_title: string;
}

type ActionClass = "command" | "edit" | "read" | "ours" | "other";

const SEARCH_TOOLS = ["grep", "find", "ls"];

/** The last two only reach other tools, whose calls are checked one by one. */
const READING_TOOLS = new Set(["read", ...SEARCH_TOOLS, "codemode", "tool_search"]);

/** `ask_user` may wait for hours. This is close to the longest delay that a timer takes. */
const TOOL_TIMEOUT_SECONDS = 24 * 24 * 60 * 60;

/** The last glob that matches decides; with none, the name is allowed. */
function allows(rules: Rule[], name: string): boolean {
  const decisive = rules.findLast(({ glob }) => {
    const literal = glob.replaceAll(/[\\^$.+()[\]{}|]/g, "\\$&");
    return new RegExp(`^${literal.replaceAll("?", ".").replaceAll(/\*+/g, ".*")}$`, "isu").test(name);
  });
  return decisive?.allow ?? true;
}

/** The file that Pi's tools would take `path` to mean. */
function locate(path: string, cwd: string): string {
  const bare = path.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir);
  const absolute = resolve(cwd, bare.startsWith("file://") ? fileURLToPath(bare) : bare);
  return existsSync(absolute) ? realpathSync(absolute) : absolute;
}

export default function threadkeeper(pi: ExtensionAPI): void {
  const launch: Launch = JSON.parse(readFileSync(new URL("launch.json", import.meta.url), "utf8"));
  const { permissions, tool_server: server } = launch;
  /** The names of denied skills, by their file or directory. */
  const deniedSkills = new Map<string, string>();
  /** Tools, and exact commands, that need no further approval in this process. */
  const alwaysAllowed = new Set<string>();

  function classify(tool: string): ActionClass {
    if (tool === "bash" || tool === "powershell") return "command";
    if (tool === "edit" || tool === "write") return "edit";
    if (READING_TOOLS.has(tool)) return "read";
    return tool.startsWith(`mcp__${server.name}__`) ? "ours" : "other";
  }

  function deniedSkillAt(path: unknown, cwd: string): string | undefined {
    if (typeof path !== "string") return undefined;
    const file = locate(path, cwd);
    return [...deniedSkills].find(([root]) => file === root || file.startsWith(root + sep))?.[1];
  }

  /** Why the call may not run, if it may not. */
  async function objection(call: ToolCallEvent, ctx: ExtensionContext): Promise<string | undefined> {
    const name = call.toolName;
    const input: Record<string, unknown> = call.input;
    const kind = classify(name);
    if (!allows(permissions.tools, name)) return `The current mode does not allow the tool ${name}.`;
    const skill = kind === "read" ? deniedSkillAt(input.path, ctx.cwd) : undefined;
    if (skill !== undefined) return `The current mode does not allow the skill ${skill}.`;
    if (kind === "read" || kind === "ours") return undefined;
    if (permissions.read_only) return `The current mode is read-only, so this ${name} call is not allowed.`;
    if (permissions.approvals === "all" || (permissions.approvals === "edits" && kind === "edit")) {
      return undefined;
    }

    const scope = JSON.stringify(kind === "command" ? [name, input.command] : [name]);
    if (alwaysAllowed.has(scope)) return undefined;
    if (!ctx.hasUI) {
      return `This ${name} call needs approval, and Pi cannot ask in one-shot mode. Tell the user to run Pi in RPC mode or to raise /approvals.`;
    }
    const request = JSON.stringify({ class: kind, name, input });
    const verdict = await ctx.ui.input(launch.approval_title, request, { signal: ctx.signal });
    if (verdict === "always") alwaysAllowed.add(scope);
    return verdict === "once" || verdict === "always" ? undefined : verdict || "Nobody answered.";
  }

  const [command, ...args] = server.command;
  if (command !== undefined) {
    pi.registerMcpServer(server.name, { command, args, exposure: "direct", timeout: TOOL_TIMEOUT_SECONDS });
  }

  pi.on("session_start", () => {
    // Searching is otherwise left to the shell, which is closed here.
    if (permissions.read_only) pi.setActiveTools([...new Set([...pi.getActiveTools(), ...SEARCH_TOOLS])]);
  });

  pi.on("before_agent_start", ({ systemPromptOptions: options }, ctx) => {
    if (launch.system_prompt !== "") options.sections.threadkeeper = launch.system_prompt;
    for (const { name, filePath } of options.skills) {
      const root = basename(filePath) === "SKILL.md" ? dirname(filePath) : filePath;
      if (!allows(permissions.skills, name)) deniedSkills.set(locate(root, ctx.cwd), name);
    }
    options.skills = options.skills.filter(({ name }) => allows(permissions.skills, name));
  });

  pi.on("tool_call", async (call, ctx) => {
    const reason = await objection(call, ctx);
    return reason === undefined ? undefined : { block: true, reason };
  });
}
