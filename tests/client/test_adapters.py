"""Each adapter, with its real framework and the scripted model server."""

import asyncio
import os

import pytest

from memlane import SyncMemlane, marker
from tests.support.model_server import Say

QUESTION = "What is the weather where my dog Biscuit lives?"
# A developer's own keys must not make the frameworks send traces of these tests.
os.environ |= {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


def weather(city: str) -> str:
    """Tell the weather."""
    return "Rain"


def langchain_model(url):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="scripted", base_url=url, api_key="unused")


def langgraph_agent(pick, url, user, *, is_async=False):
    from langchain.agents import create_agent
    from langgraph.checkpoint.memory import InMemorySaver

    from memlane.adapters.langgraph import MemlaneMiddleware

    memory = MemlaneMiddleware(lambda config: pick(config["user_id"]))
    agent = create_agent(
        langchain_model(url), [weather], middleware=[memory], checkpointer=InMemorySaver()
    )
    config = {"configurable": {"user_id": user, "thread_id": "t"}}
    with asyncio.Runner() as loop:
        for text in (QUESTION, "Again?"):
            asked = {"messages": [("user", text)]}, config
            state = loop.run(agent.ainvoke(*asked)) if is_async else agent.invoke(*asked)
    return state["messages"]


def langgraph_agent_async(pick, url, user):
    return langgraph_agent(pick, url, user, is_async=True)


def langgraph_nodes(pick, url, user):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    from memlane.adapters.langgraph import MemlaneMiddleware

    memory, model = MemlaneMiddleware(pick(user)), langchain_model(url).bind_tools([weather])

    def chat(state):
        answer = model.invoke(memory.with_memory(state["messages"]))
        if not answer.tool_calls:
            memory.record([*state["messages"], answer])
        return {"messages": [answer]}

    graph = StateGraph(MessagesState).add_node(chat).add_node("tools", ToolNode([weather]))
    graph.add_edge(START, "chat").add_edge("tools", "chat")
    compiled, history = graph.add_conditional_edges("chat", tools_condition).compile(), []
    for text in (QUESTION, "Again?"):
        asked = {"messages": [*history, ("user", text)]}
        history = compiled.invoke(asked, {"configurable": {"thread_id": "t"}})["messages"]
    return history


def openai_agents(pick, url, user):
    import agents
    from openai import AsyncOpenAI

    from memlane.adapters.openai_agents import MemlaneHooks

    async def run():
        model = agents.OpenAIChatCompletionsModel(
            "scripted", AsyncOpenAI(base_url=url, api_key="x")
        )
        agent = agents.Agent("helper", model=model, tools=[agents.function_tool(weather)])
        memory, session = MemlaneHooks(pick, thread="t"), agents.SQLiteSession("s")
        config = agents.RunConfig(call_model_input_filter=memory.recall, tracing_disabled=True)
        options = {"context": user, "hooks": memory, "run_config": config, "session": session}
        await agents.Runner.run(agent, QUESTION, **options)
        async for _ in agents.Runner.run_streamed(agent, "Again?", **options).stream_events():
            pass
        return await session.get_items()

    return asyncio.run(run())


def pydantic_ai(pick, url, user):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from memlane.adapters.pydantic_ai import MemlaneCapability

    async def run():
        model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="x"))
        agent = Agent(model, deps_type=str, tools=[weather], capabilities=[MemlaneCapability(pick)])
        first = await agent.run(QUESTION, deps=user, conversation_id="t")
        async with agent.run_stream("Again?", deps=user, message_history=first.all_messages()) as r:
            await r.get_output()
        return r.all_messages()

    return asyncio.run(run())


@pytest.mark.parametrize(
    "converse",
    [langgraph_agent, langgraph_agent_async, langgraph_nodes, openai_agents, pydantic_ai],
)
def test_an_agent_recalls_for_its_user_and_records_each_exchange_once(
    stack, space, model, converse
):
    model.script += [Say(calls=[("weather", {"city": "Bergen"})]), "It rains there.", "Yes."]
    with SyncMemlane.connect(stack.url) as memlane:
        memlane.for_user(space).remember("My dog Biscuit lives in Bergen.")
        memlane.for_user(f"not {space}").remember("My dog Biscuit lives in Lima.")

        history = converse(memlane.for_user, model.url, space)

        stored = [turn.text for turn in memlane.for_user(space).read_thread("t").turns]
    first, second, _ = (str(request["messages"]) for request in model.requests)
    assert "lives in Bergen" in first and "lives in Bergen" in second and "Lima" not in first
    assert "It rains there." in str(history) and marker.OPEN not in str(history)
    assert stored == [QUESTION, "It rains there.", "Again?", "Yes."]
