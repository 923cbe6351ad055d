"""Each format has a module.

A file belongs to the first format that recognises one of its records.
"""

from memlane_core.transfer.importing.formats import (
    chatgpt,
    claude,
    claude_code,
    codex,
    mcp_memory,
    mem0,
    messages,
    open_webui,
    plain,
    sillytavern,
)

FORMATS = (
    plain.FORMAT,
    chatgpt.FORMAT,
    claude.FORMAT,
    claude.MEMORIES,
    claude_code.FORMAT,
    codex.FORMAT,
    open_webui.FORMAT,
    sillytavern.FORMAT,
    mcp_memory.FORMAT,
    mem0.FORMAT,
    messages.FORMAT,
)
