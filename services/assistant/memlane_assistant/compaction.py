"""Folding the start of a long thread into its summary."""

from collections.abc import Sequence

import structlog

from memlane import Conflict, Memlane
from memlane_assistant import prompts, transcript
from memlane_assistant.agent_loop import AgentDependencies, AgentLoop, LoopLimits
from memlane_assistant.tools.memory import memory_tools
from memlane_core.llm.providers import Message
from memlane_schemas import limits
from memlane_schemas.turns import TurnRef, TurnView

logger = structlog.get_logger()
_SAVING_STEPS = 4


async def compact(
    dependencies: AgentDependencies,
    memlane: Memlane,
    turns: Sequence[TurnView],
    blocks: str,
    summary: str | None,
    tokens: int,
) -> str | None:
    """Let the model save what matters, then store its summary. None if it gave no whole one."""
    thread, told = turns[0].thread, transcript.as_text(turns, summary, tokens)

    def origins(text: str) -> list[TurnRef]:
        origin = transcript.closest(text, turns)
        return [TurnRef(thread=thread, id=origin.id)] if origin else []

    def asking(request: str) -> list[Message]:
        return [
            {"role": "system", "content": prompts.system(blocks)},
            {"role": "user", "content": f"<conversation>\n{told}\n</conversation>\n\n{request}"},
        ]

    tools = {tool.name: tool for tool in memory_tools(memlane, origins, [], alone=False)}
    loop_limits = LoopLimits("compact", _SAVING_STEPS)
    await AgentLoop(dependencies, memlane, thread, loop_limits, tools).run(asking(prompts.SAVE))
    writing = AgentLoop(dependencies, memlane, thread, LoopLimits("compact", 1), {})
    await writing.run(asking(prompts.SUMMARISE))
    text = writing.text.strip()
    if writing.cut_short or not 0 < len(text) <= limits.MEMORY_CHARACTERS:
        logger.warning("the model gave no summary", space=memlane.space)
        return None
    try:
        await memlane.summarise_thread(thread, through=turns[-1].id, text=text)
    except Conflict:  # Something was erased meanwhile.
        return None
    return text
