// OpenCode runs no commands as hooks. This turns its events into calls of `mailbox hook opencode`, which
// decides everything. A call that fails counts as one with no answer, so the session goes on.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = dirname(fileURLToPath(import.meta.url));
const MANIFEST = JSON.parse(readFileSync(join(HERE, "manifest.json"), "utf8"));
const IS_WINDOWS = process.platform === "win32";
const BIN = join(homedir(), ".local", "share", "ainbox", "agent-bin");
const PROGRAM = join(BIN, IS_WINDOWS ? "mailbox.cmd" : "mailbox");
const SETTINGS = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");

// Resolves to what it has printed.
function mailbox(command, event, payload, options) {
    return new Promise((resolve) => {
        const child = spawn(IS_WINDOWS ? `"${PROGRAM}"` : PROGRAM, [command, "opencode", event], {
            stdio: ["pipe", "pipe", "ignore"],
            shell: IS_WINDOWS,
            windowsHide: true,
            ...options,
        });
        let output = "";
        child.on("error", () => resolve(""));
        child.on("close", (status) => resolve(status === 0 ? output.trim() : ""));
        child.stdout.on("data", (part) => (output += part));
        child.stdin.on("error", () => {});
        child.stdin.end(JSON.stringify(payload));
    }).catch(() => "");
}

// The last rule that matches wins. Right after a catch-all "ask", ours can overrule nothing but that.
function withAllowed(rules) {
    const allowed = JSON.parse(readFileSync(join(SETTINGS, MANIFEST.permissionFile), "utf8"));
    const ours = Object.entries(allowed).filter(([tool]) => !(tool in rules));
    const isCatchAll = ([tool, action]) => tool === "*" && action === "ask";
    return Object.fromEntries(Object.entries(rules).flatMap((rule) => (isCatchAll(rule) ? [rule, ...ours] : [rule])));
}

function configure(config) {
    const server = { type: "local", command: [PROGRAM, "mcp"], timeout: 3_600_000 }; // Some tools wait.
    config.mcp = { ...config.mcp, [MANIFEST.server]: { ...server, ...config.mcp?.[MANIFEST.server] } };
    config.instructions = [...(config.instructions ?? []), "~/.agents/MAILBOX.md"];
    config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), join(HERE, "skills")] };
    config.command = { ...MANIFEST.commands, ...config.command };
    config.agent = { ...MANIFEST.agents, ...config.agent };
    // OpenCode would run these unasked. They come first, so any rule of the user's wins.
    const asking = MANIFEST.askingTools.filter((tool) => !config.permission?.[tool]).map((tool) => [tool, "ask"]);
    config.permission = { ...Object.fromEntries(asking), ...config.permission };
    try {
        config.permission = withAllowed(config.permission);
    } catch {} // Only `init -g --allow` writes that file.
}

export async function AInbox({ client, directory }) {
    const sessions = new Map();
    const disposed = new AbortController();
    let shown; // No event says which session is on the screen, so it is the last one that the user wrote to.

    async function sessionOf(id) {
        if (!sessions.has(id)) {
            const found = await client.session.get({ path: { id } }).catch(() => ({}));
            const parent = found.data?.parentID && (await sessionOf(found.data.parentID));
            const ids = parent ? { session_id: parent.ids.session_id, agent_id: id } : { session_id: id };
            if (!sessions.has(id)) sessions.set(id, { id, ids, prompts: new Set(), hooks: Promise.resolve() });
        }
        return sessions.get(id);
    }

    function payload(session, fields) {
        return { ...session.ids, cwd: directory, pid: process.pid, headless: process.argv.includes("run"), ...fields };
    }

    // OpenCode does not wait for the handler of an event, so this keeps a session's hooks in order.
    function hook(session, event, fields) {
        const run = () => mailbox("hook", event, payload(session, fields), { timeout: 15_000 });
        return (session.hooks = session.hooks.then(run).then(JSON.parse).catch(() => ({})));
    }

    async function contextFrom(...call) {
        return (await hook(...call))?.hookSpecificOutput?.additionalContext;
    }

    // Without the agent, a session in plan mode would go on as one that may edit.
    function prompt(session, text) {
        const { agent, model: { variant, ...model } } = session.message;
        const body = { agent, model, variant, parts: [{ type: "text", text }] };
        session.ownPrompt = text;
        return client.session.promptAsync({ path: { id: session.id }, body }).catch(() => {});
    }

    function end(session) {
        if (!session.isOpen || session.ids.agent_id) return session.hooks;
        session.isOpen = false;
        return hook(session, "SessionEnd");
    }

    async function stop(session) {
        const fields = { error: session.error, stop_hook_active: session.wasHeld };
        Object.assign(session, { isBusy: false, wasHeld: false, error: undefined });
        session.prompts.clear();
        const { reason } = await hook(session, "Stop", fields);
        if (reason) {
            session.wasHeld = true;
            return prompt(session, reason);
        }
        if (session.isBusy) return;
        if (session !== shown) return end(session);
        const notice = await mailbox("waker", "Stop", payload(session, fields), { signal: disposed.signal });
        if (notice) await prompt(session, notice);
    }

    return {
        config: async (config) => configure(config),

        "chat.message": async ({ sessionID }, { message, parts }) => {
            const session = await sessionOf(sessionID);
            const text = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : [])).join("\n");
            const { isOpen, ids } = session;
            Object.assign(session, { message, isOpen: true, isBusy: true });
            if (!ids.agent_id && text !== session.ownPrompt) {
                shown = session;
                await Promise.all([...sessions.values()].filter((other) => !other.isBusy).map(end));
            }
            const contexts = [
                !isOpen && (await contextFrom(session, ids.agent_id ? "SubagentStart" : "SessionStart")),
                await contextFrom(session, "UserPromptSubmit", { prompt: text }),
            ].filter(Boolean);
            if (contexts.length) {
                const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}z`; // Parts are sorted by it.
                parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text: contexts.join("\n") });
            }
        },

        "shell.env": async ({ sessionID }, { env }) => {
            const path = Object.keys(process.env).find((name) => name.toUpperCase() === "PATH") ?? "PATH";
            env[path] = [BIN, env[path] ?? process.env[path]].filter(Boolean).join(delimiter);
            if (sessionID) env[MANIFEST.sessionVariable] = (await sessionOf(sessionID)).ids.session_id;
        },

        "tool.execute.before": async ({ tool, sessionID }, { args }) => {
            const session = await sessionOf(sessionID);
            // One server serves all sessions.
            if (tool.startsWith(`${MANIFEST.server}_`)) args[MANIFEST.sessionArgument] = session.ids.session_id;
            if (!MANIFEST.editTools.includes(tool)) return;
            const answer = await hook(session, "PreToolUse", { tool_name: tool, tool_input: args });
            const refusal = answer.hookSpecificOutput?.permissionDecisionReason;
            if (refusal) throw new Error(refusal);
        },

        "tool.execute.after": async ({ tool, sessionID, args }, result) => {
            if (!result) return;
            const text = await contextFrom(await sessionOf(sessionID), "PostToolUse", { tool_name: tool, tool_input: args });
            if (!text) return;
            // The result of an MCP tool is cut to length afterwards, at its end.
            if (Array.isArray(result.content)) result.content.unshift({ type: "text", text });
            else result.output = `${result.output}\n\n${text}`;
        },

        event: async ({ event: { type, properties } }) => {
            const session = sessions.get(properties?.sessionID);
            if (!session?.isOpen) return;
            if (type === "permission.asked" || type === "question.asked") {
                session.prompts.add(properties.id);
                await hook(session, type);
            } else if (session.prompts.delete(properties.requestID)) {
                if (type === "question.rejected" || properties.reply === "reject") session.error = { name: "Rejected" };
                if (!session.prompts.size) await hook(session, "Answered");
            } else if (type === "session.error") {
                session.error = properties.error ?? { name: "Unknown" };
            } else if (type === "session.status" && properties.status.type === "busy") {
                session.error = undefined; // The turn has gone on.
            } else if (type === "session.status" && properties.status.type === "retry") {
                await hook(session, "Retry", { error: { data: { message: properties.status.message } } });
            } else if (type === "session.compacted") {
                await hook(session, type);
            } else if (type === "session.idle" && session.isBusy) {
                await stop(session);
            } else if (type === "session.deleted") {
                await end(session);
            }
        },

        dispose: async () => {
            disposed.abort();
            await Promise.all([...sessions.values()].map(end));
        },
    };
}
