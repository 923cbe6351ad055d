"""settings.env as people write it."""

import subprocess
import sys

import pytest

from memlane import InvalidRequest
from memlane.home import Home
from memlane_cli.stack.setting_names import check_names
from memlane_core.config.settings import Settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in ("MEMLANE_MODEL", "MEMLANE_LOG_LEVEL"):
        monkeypatch.delenv(name, raising=False)

    def written(text, encoding="utf-8"):
        (tmp_path / "settings.env").write_bytes(text.encode(encoding))
        return Settings.load(Home(tmp_path))

    return written


def test_shell_and_windows_habits_make_no_difference(load):
    found = load('\ufeffexport MEMLANE_MODEL = "a/blå" # mine\r\n\r\nmemlane_log_level=DEBUG')

    assert (found.model, found.log_level) == ("a/blå", "debug")


@pytest.mark.parametrize(
    "line", ["MEMLANE_MODEL: a", "MEMLANE_MODEL:a", "set MEMLANE_MODEL=a", 'MEMLANE_MODEL="a']
)
def test_a_line_that_would_be_ignored_is_named(load, line):
    with pytest.raises(InvalidRequest, match=r"settings\.env, line 3: "):
        load(f"# Mine\n\n{line}\n")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(load, encoding):
    with pytest.raises(InvalidRequest, match="not UTF-8"):
        load("MEMLANE_MODEL=blå", encoding)


def test_a_misspelt_name_is_named_with_the_likely_one(tmp_path):
    home = Home(tmp_path)
    check_names(home)
    right = "memlane_auto_sleep=no\nMEMLANE_HTTP_PORT=1\nMEMLANE_HOME=.\nOTHER_KEY=a\n"
    home.settings_file.write_text(right)
    check_names(home)

    home.settings_file.write_text(f"{right}MEMLANE_AUTOSLEEP=false")

    with pytest.raises(InvalidRequest, match=r"MEMLANE_AUTOSLEEP\. Is it MEMLANE_AUTO_SLEEP\?"):
        check_names(home)


@pytest.mark.parametrize("command", [["mcp"], ["connect", "cursor"]])
def test_an_unset_variable_does_not_mean_the_default_space(command, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMLANE_HOME", str(tmp_path))
    called = [sys.executable, "-m", "memlane_cli", *command, "--space", ""]

    ended = subprocess.run(called, input="", capture_output=True, text=True, check=False)

    assert "--space must be 1 to 64" in ended.stderr
