// Written by `memlane connect opencode`. It passes opencode's events to Memlane's hook.
import { spawnSync } from "node:child_process"
import { homedir } from "node:os"
import { join, resolve } from "node:path"

const [program, ...options] = HOOK_COMMAND
const data = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode")
const database = resolve(data, process.env.OPENCODE_DB || "opencode.db")

export const Memlane = async ({ client, directory }) => {
  const started = new Set()
  const subagents = new Set()

  // The call blocks, because `opencode run` exits without waiting for an event's handlers.
  function hook(name, session, fields = {}) {
    if (subagents.has(session)) return ""
    const event = { hook_event_name: name, session_id: session, cwd: directory, ...fields }
    const input = JSON.stringify({ ...event, transcript_path: database })
    const { stdout } = spawnSync(program, options, { input, encoding: "utf8", timeout: 40000 })
    const reply = JSON.parse(stdout || "{}")
    if (reply.systemMessage) {
      const toast = { message: reply.systemMessage, variant: "warning" }
      client.tui.showToast({ body: toast }).catch(() => {})
    }
    return reply.hookSpecificOutput?.additionalContext ?? ""
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      const opening = started.has(sessionID) ? "" : hook("SessionStart", sessionID, { source: "resume" })
      started.add(sessionID)
      const prompt = typed.map((part) => part.text).join("\n\n")
      const text = [opening, hook("UserPromptSubmit", sessionID, { prompt })].join("\n").trim()
      if (!text) return
      const id = `${typed[0].id}m`
      parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id)
      if (type === "session.idle" && started.has(properties.sessionID)) hook("Stop", properties.sessionID)
    },
  }
}
