"""Each format has a module.

A file belongs to the first format that knows its opening, or else one of its records.
"""

from memlane_core.transfer.importing.formats import (
    chatgpt,
    claude,
    claude_design,
    coding_agents,
    gemini,
    json_turns,
    librechat,
    mcp_memory,
    mem0,
    messages,
    open_webui,
    sillytavern,
    spreadsheet,
)
from memlane_core.transfer.importing.formats.people import telegram, whatsapp

FORMATS = (
    json_turns.FORMAT,
    chatgpt.FORMAT,
    claude.FORMAT,
    claude.MEMORIES,
    claude_design.FORMAT,
    *coding_agents.FORMATS,
    gemini.FORMAT,
    gemini.PAGE,
    gemini.WORKSPACE,
    librechat.FORMAT,
    open_webui.FORMAT,
    sillytavern.FORMAT,
    mcp_memory.FORMAT,
    mem0.FORMAT,
    messages.FORMAT,
    whatsapp.FORMAT,
    telegram.FORMAT,
    telegram.PAGE,
    telegram.CHATS,
    spreadsheet.FORMAT,
)
