// Written by `waypost install`; `waypost uninstall` removes it. It only hands over to the waypost command.
import { execFile } from "node:child_process"
import { appendFileSync, existsSync, mkdirSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, dirname, join } from "node:path"

const stateFolder = () => join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "waypost")

// Whether a rule's patterns apply to one of these conversations. If none does, a tool call starts no process.
function isChecked(ids, folder) {
  const places = [stateFolder()]
  for (let last; folder !== last; folder = dirname((last = folder))) places.push(join(folder, ".waypost", "local"))
  const lists = places.flatMap((place) => ids.filter(Boolean).map((id) => join(place, "patterns", id)))
  return [process.env.WAYPOST_PATTERNS ?? "", ...lists].some((path) => existsSync(path))
}

function log(event, cause) {
  try {
    const folder = stateFolder()
    mkdirSync(folder, { recursive: true })
    appendFileSync(join(folder, "hooks.log"), `${new Date().toISOString()} opencode ${event}: ${cause}\n`)
  } catch {}
}

// Never rejects: a broken or missing waypost must not stop a prompt.
function ask(event, payload) {
  const env = { ...process.env, PATH: [process.env.PATH, join(homedir(), ".local", "bin")].join(delimiter) }
  return new Promise((resolve, reject) => {
    const child = execFile("waypost", ["hook", "opencode", event], { env, timeout: 30000 }, (error, out) =>
      error ? reject(error) : resolve(out),
    )
    child.stdin?.on("error", () => {})
    child.stdin?.end(JSON.stringify(payload))
  })
    .then((out) => (out.trim() ? JSON.parse(out) : {}))
    .catch((error) => {
      log(event, error.code === "ENOENT" ? "waypost is not on PATH" : error.message)
      return {}
    })
}

async function showToUser(client, message) {
  try {
    await client.tui.showToast({ body: { message, variant: "info" } })
  } catch (error) {
    log("toast", error.message)
  }
}

export const Waypost = async ({ client, directory }) => {
  // The plugin may be installed for both the user and the project. The first to load serves the folder.
  const served = (globalThis.waypostFolders ??= new Map())
  const me = served.get(directory) ?? import.meta.url
  served.set(directory, me)
  if (me !== import.meta.url) return {}

  const created = new Map() // conversation id: its parent's id, for those begun in this process
  const greeted = new Set()
  const compacted = new Set()
  const briefs = new Map() // conversation id: the latest summary's id, and the brief that follows it
  const about = (sessionID) => ({ sessionID, parentID: created.get(sessionID), cwd: directory })
  const part = (info, id, text) => ({ id, sessionID: info.sessionID, messageID: info.id, type: "text", text, synthetic: true })

  return {
    event: async ({ event }) => {
      const { sessionID, info } = event.properties ?? {}
      if (event.type === "session.created") created.set(sessionID ?? info?.id, info?.parentID)
    },
    "experimental.session.compacting": async ({ sessionID }) => void compacted.add(sessionID),
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.WAYPOST_CONVERSATION = sessionID
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      let parentID = created.get(sessionID)
      while (created.get(parentID)) parentID = created.get(parentID)
      if (!isChecked([sessionID, parentID], directory)) return
      const answer = await ask("tool", { ...about(sessionID), parentID, tool, args })
      if (answer?.text) throw new Error(answer.text) // which denies the call
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = parts.find((one) => one.type === "text")?.text
      const opening = created.get(sessionID) ? "subagent" : created.has(sessionID) ? "started" : "restarted"
      const event = greeted.has(sessionID) ? "prompt" : opening
      greeted.add(sessionID)
      const { text } = await ask(event, { ...about(sessionID), prompt })
      // Parts are ordered by id, and this one belongs after the user's.
      if (text && parts.length) parts.push(part({ ...message, sessionID }, `${parts.at(-1).id.slice(0, -3)}zzz`, text))
    },
    // What is added here is not stored, so the same brief is put in the same place for every request.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const at = messages.findLastIndex(({ info }) => info.role === "assistant" && info.summary === true)
      const carrier = at < 0 ? null : messages.slice(at).find(({ info }) => info.role === "user")
      if (!carrier) return
      const { id, sessionID } = messages[at].info
      if (briefs.get(sessionID)?.id !== id) {
        const again = !compacted.delete(sessionID)
        const { text, toast } = await ask("compacted", { ...about(sessionID), again })
        briefs.set(sessionID, { id, text })
        if (toast) void showToUser(client, toast)
      }
      const { text } = briefs.get(sessionID)
      if (text && !carrier.parts.some((one) => one.id === "prt_waypost")) {
        carrier.parts.push(part(carrier.info, "prt_waypost", text))
      }
    },
  }
}
