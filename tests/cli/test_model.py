"""`memlane model` and its operations, with a stand-in for the local servers and the providers."""

import stat

import pytest

from memlane.errors import Conflict, Forbidden, InvalidRequest
from memlane.home import Home
from memlane_core.config.settings import Settings
from memlane_core.llm.choosing import ModelChoice
from memlane_core.llm.model_list import listing
from memlane_core.llm.offers import HOSTED
from memlane_schemas.models import ListModels, SetModel, TryModel
from memlane_schemas.subjects import ALL
from tests.support.model_server import Say
from tests.support.stack import eventually

KEY = "sk-ant-api03-" + "aB3'\\x" * 16


@pytest.fixture
def home(tmp_path, model, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_BASE", model.url.removesuffix("/v1"))
    monkeypatch.setenv("LM_STUDIO_API_BASE", model.url)
    model.answer = lambda request: '{"sum": 5}'
    return Home(tmp_path)


async def test_local_models_are_listed_and_short_names_are_understood(home, model):
    choice = ModelChoice(home, {"GEMINI_API_KEY": "set"})

    offers = await choice.offers(ListModels())

    assert [each.model for each in offers.local] == ["ollama_chat/scripted", "lm_studio/scripted"]
    assert [each.source for each in offers.hosted if not each.needs_key] == ["gemini"]
    for name, api_base, meant in (
        ("scripted", None, "ollama_chat/scripted"),
        ("LM Studio", None, "lm_studio/scripted"),
        ("Claude", None, f"anthropic/{HOSTED['anthropic']}"),
        (None, model.url, "openai/scripted"),
        ("unlisted", model.url, "openai/unlisted"),
        ("groq/llama", None, "groq/llama"),
    ):
        assert (await choice.endpoint(TryModel(model=name, api_base=api_base))).name == meant


def test_each_suggested_model_is_one_that_litellm_lists_as_current():
    for provider, name in HOSTED.items():
        listed = listing(f"{provider}/{name}")
        assert listed["supports_response_schema"] and "deprecation_date" not in listed


async def test_saving_keeps_the_rest_of_the_file_and_the_key_stays_with_its_server(home, model):
    home.settings_file.write_text("# mine\nexport memlane_model=a/b\nMEMLANE_LOG_LEVEL=debug")

    saved = await ModelChoice(home, {}).save(SetModel(api_base=model.url, api_key=f" {KEY}\n"))

    assert (saved.model, saved.trial.follows_schema, saved.applied) == ("openai/scripted", 1, 0)
    settings = Settings.load(home)
    assert (settings.model, settings.model_api_key) == ("openai/scripted", KEY)
    assert home.settings_file.read_text().startswith("# mine\nMEMLANE_LOG_LEVEL=debug\n")
    assert stat.S_IMODE(home.settings_file.stat().st_mode) == 0o600
    choice = ModelChoice(home, {})
    assert (await choice.endpoint(TryModel(model="other", api_base=model.url))).api_key == KEY
    assert (await choice.endpoint(TryModel(model="openai"))).api_key is None
    await choice.save(SetModel(off=True))
    assert home.settings_file.read_text() == "# mine\nMEMLANE_LOG_LEVEL=debug\n"


async def test_nothing_is_saved_that_fails_or_that_the_environment_overrules(home, model):
    model.answer = lambda request: Say("Incorrect API key provided.", status=401)

    with pytest.raises(InvalidRequest, match="Incorrect API key"):
        await ModelChoice(home, {}).save(SetModel(api_base=model.url))
    with pytest.raises(Conflict, match="MEMLANE_MODEL is set"):
        await ModelChoice(home, {"MEMLANE_MODEL": "a/b"}).save(SetModel(api_base=model.url))
    assert not home.settings_file.exists()


async def test_a_running_stack_takes_up_a_model_and_gives_it_up(home, own_stack, model):
    with own_stack(only=None) as stack:
        ingest = stack.processes("ingest")

        said = stack.run("model", "lmstudio").stdout

        assert "Memlane now uses lm_studio/scripted." in said
        async with await stack.connect() as memlane:
            assert (await memlane.sleep_status()).model == "lm_studio/scripted"
            assert len(stack.processes("assistant")) == 1
            with pytest.raises(Forbidden):
                await memlane.set_model(off=True)
            everywhere = memlane.using(ALL)
            assert (await everywhere.try_model(api_key=KEY)).problem is None
            assert model.authorizations[-1] == f"Bearer {KEY}"
            assert (await everywhere.set_model(off=True)).applied
            await eventually(lambda: not stack.processes("assistant"))
        assert stack.processes("ingest") == ingest
