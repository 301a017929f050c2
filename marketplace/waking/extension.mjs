// Copilot CLI's part in wake-ups. `mailbox waker` decides, and prints the notice; this hands it to the session.
import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { joinSession } from "@github/copilot-sdk/extension";

const program = join(homedir(), ".local", "share", "ainbox", "agent-bin", "mailbox");
const session = await joinSession({});
let current;

function start(event) {
    const options = { stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
    return process.platform === "win32"
        ? spawn(`"${program}.cmd" waker copilot ${event}`, { ...options, shell: true })
        : spawn(program, ["waker", "copilot", event], options);
}

// An earlier waker sees that it has been replaced, and ends.
function wait(event) {
    const waker = (current = start(event));
    let notice = "";
    waker.on("error", () => {}); // `mailbox` is not installed yet.
    waker.stdin.on("error", () => {});
    waker.stdout.on("data", (part) => (notice += part));
    waker.on("close", (status) => {
        if (status === 0 && notice.trim()) session.send({ prompt: notice.trim() }).catch(() => {});
    });
    waker.stdin.end(JSON.stringify({ sessionId: session.sessionId, cwd: process.cwd() }));
}

process.on("exit", () => current?.kill());
process.on("SIGTERM", () => process.exit());
process.stdin.on("close", () => process.exit()); // The host has been killed.
// "session.idle" would not come while a command runs in the background.
session.on("assistant.idle", (event) => event.agentId || wait("agentStop"));
wait("sessionStart");
