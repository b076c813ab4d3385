"""How each of the five programs is set up to run headless and offline."""

import itertools
import json
import re
from contextlib import contextmanager

from real_hosts.rig import PATIENCE, Host
from real_hosts.script import Call

KEY = "dummy"


class Claude(Host):
    name = "claude"
    full = 990_000

    def configure(self):
        off = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
        self.env |= {"ANTHROPIC_BASE_URL": self.model.url, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(off, "1")}

    def command(self, resume):
        permissions = ["--permission-mode", "dontAsk", "--allowedTools", "Bash,Agent"]
        return ["claude", "--print", *permissions, *["--continue"] * resume]

    def fork(self, prompt, script):
        return self.turn(prompt, script, resume=True, flags=["--fork-session"])

    def delegate(self, prompt):
        job = {"prompt": prompt, "description": "Help", "subagent_type": "general-purpose", "run_in_background": False}
        return [Call("Agent", job)]


class Codex(Host):
    name = "codex"
    full = 990_000
    keeps_prompts = True

    def configure(self):
        self.env["SCRIPTED_KEY"] = KEY
        settings = [
            'model_provider = "scripted"',
            "check_for_update_on_startup = false",
            "analytics.enabled = false",
            "feedback.enabled = false",
            "[model_providers.scripted]",
            'name = "scripted"',
            'wire_api = "responses"',
            'env_key = "SCRIPTED_KEY"',
            f'base_url = "{self.model.url}/v1"',
            f'[projects."{self.project}"]',
            'trust_level = "trusted"',
        ]
        self.config = self.write(self.home / ".codex" / "config.toml", "\n".join(settings) + "\n")

    def command(self, resume):
        return ["codex", "exec", "--sandbox", "danger-full-access", *["resume", "--last"] * resume, "-"]

    def fork(self, prompt, script):
        latest = max((self.home / ".codex" / "sessions").rglob("*.jsonl"), key=lambda path: path.stat().st_mtime)
        return self.turn(prompt, script, command=[*self.command(resume=False)[:-1], "fork", latest.stem[-36:], "-"])

    def delegate(self, prompt):
        return [
            Call("spawn_agent", {"task_name": "helper", "message": prompt, "fork_turns": "none"}, "collaboration"),
            Call("wait_agent", {"timeout_ms": PATIENCE * 1000}, "collaboration"),
        ]

    def approve_hooks(self):
        """Ask what its review screen asks. For a plugin, Codex then records the files as well as the hooks' hashes."""
        waiting = [hook for hook in self._hooks() if hook["trustStatus"] != "trusted"]
        hashes = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in waiting}
        with self.app_server() as server:
            edit = {"keyPath": "hooks.state", "value": hashes, "mergeStrategy": "upsert"}
            server.ask("config/batchWrite", edits=[edit], reloadUserConfig=True)

    def _hooks(self):
        with self.app_server() as server:
            return server.ask("hooks/list", cwds=[str(self.project)])["data"][0]["hooks"]

    @contextmanager
    def app_server(self):
        """What Codex's own interface talks to. Goals can be set only there."""
        with self.running("codex", "app-server") as process:
            server = AppServer(process)
            server.ask("initialize", clientInfo={"name": "tests", "version": "0"})
            server.send(method="initialized")
            yield server
        self._raise_script_errors()


class AppServer:
    def __init__(self, process):
        self._process, self._ids = process, itertools.count(1)
        self.heard = []

    def send(self, **message):
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def ask(self, method, **params):
        id = next(self._ids)
        self.send(id=id, method=method, params=params)
        reply = self._until(lambda message: message.get("id") == id and "method" not in message)
        assert "error" not in reply, reply
        return reply["result"]

    def wait_for(self, method):
        return self._until(lambda message: message.get("method") == method)

    def start_thread(self):
        return self.ask("thread/start", sandbox="danger-full-access", approvalPolicy="never")["thread"]["id"]

    def turn(self, thread, prompt):
        self.ask("turn/start", threadId=thread, input=[{"type": "text", "text": prompt}])
        self.wait_for("turn/completed")

    def _until(self, is_awaited):
        for message in map(json.loads, self._process.stdout):
            self.heard.append(message)
            if is_awaited(message):
                return message
        raise AssertionError(f"the app server stopped after {self.heard[-3:]}")


class Copilot(Host):
    name = "copilot"
    full = 90_000
    keeps_prompts = True

    def configure(self):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "100000",
            "COPILOT_PROVIDER_MAX_OUTPUT_TOKENS": "4000",
        }
        self.config = self.write(self.home / ".copilot" / "config.json", {"trustedFolders": [str(self.project)]})

    def command(self, resume):
        return ["copilot", "--allow-all-tools", "--no-ask-user", *["--continue"] * resume]

    def delegate(self, prompt):
        job = {"prompt": prompt, "name": "helper", "description": "Help", "agent_type": "general-purpose"}
        return [Call("task", job)]


class Gemini(Host):
    name = "gemini"
    full = 600_000
    keeps_current_turn = True

    def configure(self):
        self.env |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_NO_RELAUNCH": "true"}
        settings = {
            "model": {"name": "gemini-2.5-pro"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.config = self.write(self.home / ".gemini" / "settings.json", settings)
        self.write(self.home / ".gemini" / "trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def command(self, resume):
        return ["gemini", "--approval-mode", "yolo", *["--resume", "latest"] * resume]


class Opencode(Host):
    name = "opencode"
    full = 99_000

    def configure(self):
        off = ("AUTOUPDATE", "DEFAULT_PLUGINS", "FFF", "LSP_DOWNLOAD", "MODELS_FETCH")
        self.env |= {f"OPENCODE_DISABLE_{what}": "true" for what in off} | {"npm_config_offline": "true"}
        # Starting is most of its time. It needs no catalogue of models here, and ends before optimized code pays off.
        catalogue = self.write(self.home / "models.json", {})
        self.env |= {"OPENCODE_MODELS_PATH": str(catalogue), "BUN_JSC_useDFGJIT": "0"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"apiKey": KEY, "baseURL": f"{self.model.url}/v1"},
            "models": {"model": {"limit": {"context": 100_000, "output": 4000}}},
        }
        settings = {"model": "scripted/model", "enabled_providers": ["scripted"], "provider": {"scripted": provider}}
        settings["snapshot"] = False  # its undo history, which doubles the time that a step takes
        self.config = self.write(self.home / ".config" / "opencode" / "opencode.json", settings)

    def command(self, resume):
        return ["opencode", "run", "--title", "Test", *["--continue"] * resume]

    def delegate(self, prompt):
        return [Call("task", {"prompt": prompt, "description": "Help", "subagent_type": "general"})]

    @contextmanager
    def serving(self):
        """One process for several turns. Gives the flags that send a turn to it."""
        with self.running("opencode", "serve", "--hostname", "127.0.0.1", "--port", "0") as server:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://127.0.0.1:\d+", line)))
            yield ["--attach", url]


HOSTS = {host.name: host for host in (Claude, Codex, Copilot, Gemini, Opencode)}
