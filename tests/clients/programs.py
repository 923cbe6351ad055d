"""How each real coding agent is run offline, and what it calls its tools."""

import json
import os
import pty
import select
import subprocess
import time
from contextlib import contextmanager

from tests.clients.scripted_model import Call

PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.4",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
)
PROGRAMS_PATH = "MEMLANE_TEST_PROGRAMS"


class Terminal:
    """Types into a program that runs in a pseudo-terminal."""

    def __init__(self, screen, model):
        self._screen, self._model = screen, model

    def press(self, *keys, until=""):
        shown, deadline = b"", time.monotonic() + 60
        for key in keys:
            os.write(self._screen, key.encode())
            # Keys that come at once are taken for pasted text.
            pause = time.monotonic() + 1.5
            while time.monotonic() < pause or (key is keys[-1] and until.encode() not in shown):
                assert time.monotonic() < deadline, shown[-2000:]
                if select.select([self._screen], [], [], 0.1)[0]:
                    shown += os.read(self._screen, 65536)

    def say(self, prompt, *script, until=""):
        self._model.script[:] = script
        self.press(prompt, "\r", until=until)


class Program:
    """Runs with a home folder of its own, a dummy key, and nothing of this environment."""

    def __init__(self, home, model):
        self.home, self.model = home, model
        self.environment = {
            "HOME": str(home),
            "PATH": os.environ[PROGRAMS_PATH],
            "TMPDIR": str(home / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
        }
        (home / "tmp").mkdir(parents=True)
        self.configure()

    def save(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *command, cwd, **environment):
        done = subprocess.run(
            command,
            cwd=cwd,
            env=self.environment | {"PWD": str(cwd)} | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def ask(self, prompt, *script, cwd, options=(), **environment):
        """Run one prompt to its end, and return the requests that the model was sent, as text."""
        self.model.script[:], self.model.requests[:] = script, []
        self.printed = self.run(*self.command(prompt, *options), cwd=cwd, **environment)
        assert not self.model.script, self.printed
        return [json.dumps(request, ensure_ascii=False) for request in self.model.requests]


class ClaudeCode(Program):
    name, transcripts = "claude-code", ".claude/projects"
    trusting = ("--permission-mode=acceptEdits", "--allowedTools=Bash,mcp__memlane__remember")
    resuming, unsaved = ("--continue",), ("--no-session-persistence",)

    def configure(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_AUTH_TOKEN": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def command(self, prompt, *options):
        return ["claude", "-p", prompt, *options]

    @contextmanager
    def terminal(self, cwd):
        known = {"hasCompletedOnboarding": True, "theme": "dark"}
        known["projects"] = {str(cwd): {"hasTrustDialogAccepted": True}}
        self.save(".claude.json", json.loads((self.home / ".claude.json").read_text()) | known)
        screen, side = pty.openpty()
        process = subprocess.Popen(
            ["claude", "--permission-mode=default"],
            cwd=cwd,
            env=self.environment | {"TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), side),
        )
        try:
            terminal = Terminal(screen, self.model)
            terminal.press("\x15", until="shortcuts")
            yield terminal
        finally:
            process.kill()
            process.wait()
            os.close(screen)
            os.close(side)

    def shell(self, command):
        return Call("Bash", {"command": command})

    def write(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def memlane(self, tool, **arguments):
        return Call(f"mcp__memlane__{tool}", arguments)


class Codex(Program):
    name, transcripts = "codex", ".codex/sessions"
    trusting = ("--dangerously-bypass-approvals-and-sandbox",)
    resuming, unsaved = ("resume", "--last"), ("--ephemeral",)

    def configure(self):
        self.environment["SCRIPTED_KEY"] = "dummy"
        settings = [
            'model = "scripted"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false',
            "[analytics]\nenabled = false",
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{self.model.url}/v1"',
            'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n',
        ]
        self.save(".codex/config.toml", "\n".join(settings))

    def command(self, prompt, *options):
        return ["codex", "exec", "--dangerously-bypass-hook-trust", *options, prompt]

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return self.shell(f"apply_patch <<'END'\n{patch}\nEND")

    def memlane(self, tool, **arguments):
        return Call(tool, arguments, "mcp__memlane")


class Gemini(Program):
    name, transcripts = "gemini", ".gemini"
    trusting = ("--yolo",)
    resuming, unsaved = ("--resume=latest",), None

    def configure(self):
        self.environment |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.save(".gemini/settings.json", settings)

    def command(self, prompt, *options):
        return ["gemini", "--model=gemini-2.5-pro", *options, "-p", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def memlane(self, tool, **arguments):
        return Call(f"mcp_memlane_{tool}", arguments)


class Opencode(Program):
    name, transcripts = "opencode", ".local/share/opencode"
    trusting = ()
    resuming, unsaved = ("--continue",), None

    def configure(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.environment[f"OPENCODE_DISABLE_{feature}"] = "1"
        # With any plugin it first tries to install a package, and would retry for a minute.
        self.environment |= {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {"tool_call": True}},
        }
        settings = {"model": "scripted/scripted", "provider": {"scripted": provider}}
        self.save(".config/opencode/opencode.json", settings)

    def command(self, prompt, *options):
        return ["opencode", "run", *options, *prompt.split()]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def memlane(self, tool, **arguments):
        return Call(f"memlane_{tool}", arguments)


PROGRAMS = (ClaudeCode, Codex, Gemini, Opencode)
