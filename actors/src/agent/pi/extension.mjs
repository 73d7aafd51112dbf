// Threadkeeper's extension for Pi, which has no approvals or modes of its own. It checks each tool
// call against the mode, asks where approval is needed, and adds our tools and system prompt.
// Threadkeeper writes this file, and launch.json beside it, each time that it starts Pi.
// Pi would compile TypeScript anew in each sandbox, so its types are in comments.

import { existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
/** @import { ExtensionAPI, ExtensionContext, ToolCallEvent } from "@earendil-works/pi-coding-agent" */

/**
 * @typedef {{ glob: string, allow: boolean }} Rule
 * @typedef {"command" | "edit" | "read" | "ours" | "mcp" | "other"} ActionClass
 *
 * @typedef {object} Launch
 * @property {{ approvals: "ask" | "edits" | "all", read_only: boolean, tools: Rule[], skills: Rule[] }} permissions
 * @property {string} system_prompt
 * @property {{ name: string, command: string[] }} tool_server
 * @property {string} approval_title By this title Threadkeeper tells our dialog from those of other extensions.
 */

const SEARCH_TOOLS = ["grep", "find", "ls"];

/** The last two only reach other tools, whose calls are checked one by one. */
const READING_TOOLS = new Set(["read", ...SEARCH_TOOLS, "codemode", "tool_search"]);

/** Names in a project from which git or an agent takes programs to run, or rules. */
const SETTINGS = /^(\.(git|agents|claude|codex|gemini|opencode|pi)|\.mcp\.json|opencode\.jsonc?)$/i;

/** As many links in a row as Linux follows. */
const MAX_LINKS = 40;

/** `ask_user` may wait for hours. This is close to the longest delay that a timer takes. */
const TOOL_TIMEOUT_SECONDS = 24 * 24 * 60 * 60;

/**
 * The last glob that matches decides; with none, the name is allowed.
 * @param {Rule[]} rules
 * @param {string} name
 */
function allows(rules, name) {
  const decisive = rules.findLast(({ glob }) => {
    const literal = glob.replaceAll(/[\\^$.+()[\]{}|]/g, "\\$&");
    return new RegExp(`^${literal.replaceAll("?", ".").replaceAll(/\*+/g, ".*")}$`, "isu").test(name);
  });
  return decisive?.allow ?? true;
}

/**
 * `path` with its links resolved, even one whose target a write would create.
 * @param {string} path
 * @returns {string}
 */
function real(path, links = 0) {
  if (existsSync(path)) return realpathSync.native(path);
  const parent = real(dirname(path), links);
  const entry = join(parent, basename(path));
  if (!lstatSync(entry, { throwIfNoEntry: false })?.isSymbolicLink()) return entry;
  if (links === MAX_LINKS) throw new Error(`Too many links in ${path}`);
  const target = readlinkSync(entry);
  // Not `resolve`, which would cancel a `..` against a name that is itself a link.
  return real(isAbsolute(target) ? target : parent + sep + target, links + 1);
}

/**
 * The file that Pi's tools would take `path` to mean.
 * @param {string} path
 * @param {string} cwd
 */
function locate(path, cwd) {
  const spaced = path.replaceAll(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ");
  const bare = spaced.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir);
  return real(resolve(cwd, bare.startsWith("file://") ? fileURLToPath(bare) : bare));
}

/**
 * @param {string} file
 * @param {string} cwd
 */
function isProjectFile(file, cwd) {
  const names = relative(real(cwd), file).split(sep);
  return names.every((name) => name !== ".." && !SETTINGS.test(name));
}

/** @param {ExtensionAPI} pi */
export default function threadkeeper(pi) {
  /** @type {Launch} */
  const launch = JSON.parse(readFileSync(new URL("launch.json", import.meta.url), "utf8"));
  const { permissions, tool_server: server } = launch;
  /**
   * The names of denied skills, by their file or directory.
   * @type {Map<string, string>}
   */
  const deniedSkills = new Map();

  /**
   * @param {string} tool
   * @returns {ActionClass}
   */
  function classify(tool) {
    if (tool === "bash" || tool === "powershell") return "command";
    if (tool === "edit" || tool === "write") return "edit";
    if (READING_TOOLS.has(tool)) return "read";
    if (tool.startsWith(`mcp__${server.name}__`)) return "ours";
    return tool.startsWith("mcp__") ? "mcp" : "other";
  }

  /**
   * @param {unknown} path
   * @param {string} cwd
   */
  function deniedSkillAt(path, cwd) {
    if (typeof path !== "string") return undefined;
    const file = locate(path, cwd);
    return [...deniedSkills].find(([root]) => file === root || file.startsWith(root + sep))?.[1];
  }

  /**
   * Why the call may not run, if it may not.
   * @param {ToolCallEvent} call
   * @param {ExtensionContext} ctx
   * @returns {Promise<string | undefined>}
   */
  async function objection(call, ctx) {
    const name = call.toolName;
    /** @type {Record<string, unknown>} */
    const input = call.input;
    const kind = classify(name);
    if (!allows(permissions.tools, name)) return `The current mode does not allow the tool ${name}.`;
    const skill = kind === "read" ? deniedSkillAt(input.path, ctx.cwd) : undefined;
    if (skill !== undefined) return `The current mode does not allow the skill ${skill}.`;
    if (kind === "read" || kind === "ours") return undefined;
    if (permissions.read_only) return `The current mode is read-only, so this ${name} call is not allowed.`;
    if (permissions.approvals === "all") return undefined;

    const file = kind === "edit" && typeof input.path === "string" ? locate(input.path, ctx.cwd) : undefined;
    if (!ctx.hasUI) {
      if (permissions.approvals === "edits" && file !== undefined && isProjectFile(file, ctx.cwd)) return undefined;
      return `This ${name} call needs approval, and Pi cannot ask in one-shot mode. Tell the user to run Pi in RPC mode or to raise /approvals.`;
    }
    const request = JSON.stringify({ class: kind, name, input, file });
    const verdict = await ctx.ui.input(launch.approval_title, request, { signal: ctx.signal });
    return verdict === "once" ? undefined : verdict || "Nobody could be asked.";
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
