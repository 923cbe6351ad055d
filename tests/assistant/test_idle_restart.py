"""The assistant gives litellm's memory back once it is idle."""

from tests.support.model_server import Say
from tests.support.stack import CORE, eventually


async def test_an_idle_assistant_frees_its_memory_and_goes_on_answering(own_stack, model):
    stack = own_stack((*CORE, "assistant"), **model.settings, model_idle_seconds=1).up()
    [assistant], loaded = stack.processes("assistant"), []

    def answer(_):
        loaded.append(assistant.memory_info().rss)
        return Say("Hello.")

    model.answer = answer
    async with await stack.connect() as memlane:
        memlane.worker_timeout = 60
        reply = await memlane.chat("Good morning.")
        await eventually(lambda: "restarting" in stack.diagnostics())
        stopped = await memlane.stop_chat(reply.thread)

    assert (reply.text, stopped.id) == ("Hello.", reply.thread)
    assert stack.processes("assistant") == [assistant]
    assert assistant.memory_info().rss < loaded[0] - (80 << 20)
    assert "exited" not in stack.diagnostics()
