"""The dialogue of `memlane model`, and what the model will cost."""

import asyncio
import os
import sys
import time

import typer

from memlane.errors import InvalidRequest, MemlaneError
from memlane.home import Home
from memlane_cli.render import output
from memlane_cli.stack import control
from memlane_core.config import saving
from memlane_core.config.settings import Settings
from memlane_core.llm.choosing import ModelChoice
from memlane_core.llm.model_list import cost_of
from memlane_core.llm.offers import HOSTED, key_variable
from memlane_schemas.models import ListModels, Models, ModelSaved, ModelTrial, SetModel

_RESTART_SECONDS = 40
# What is sent and received for each turn, the assistant's included, as measured for docs/sleep.md.
_TOKENS_PER_TURN = (35, 9)


def note_reading_cost(turns: int) -> None:
    """Say roughly what it will cost to have newly imported turns read, if a model is in use."""
    home = Home.from_environment()
    if model := control.workers_environment(home).get("MEMLANE_MODEL") or Settings.load(home).model:
        sent, received = (turns * each for each in _TOKENS_PER_TURN)
        cost = "" if (price := cost_of(model, sent, received)) is None else f" (${price:,.2f})"
        output.note(
            f"Sleep will send these turns to {model}, for roughly {sent + received:,} "
            f"tokens{cost}. `memlane sleep --dry-run` gives a closer estimate."
        )


def _show_offers(models: Models) -> None:
    output.say(f"The model in use is {models.model}." if models.model else "No model is in use.")
    if not models.local:
        output.say("Neither Ollama nor LM Studio offers a model on this machine.")
    rows = [(offer.model, f"On this machine ({offer.source})") for offer in models.local]
    rows += [(each.model, "Hosted" + ", needs a key" * each.needs_key) for each in models.hosted]
    output.table(("", "Model", "Where"), ((n, *row) for n, row in enumerate(rows, 1)))


def _pick(models: Models) -> str | None:
    names = {str(n): each.model for n, each in enumerate((*models.local, *models.hosted), 1)}
    answer = typer.prompt("Give a number or a name, or press Enter to leave it", "", err=True)
    return names.get(answer.strip(), answer.strip()) or None


def _read_key(model: str) -> str:
    if sys.stdin.isatty():
        return str(typer.prompt(f"The key for {model}", hide_input=True, err=True))
    if not (key := sys.stdin.readline().strip()):
        raise InvalidRequest("--key needs a key on standard input.")
    return key


async def _with_key(choice: ModelChoice, asked: SetModel, *, new_key: bool) -> SetModel:
    """A key from this shell is saved too, because the workers may be started from another."""
    if new_key:
        return asked.model_copy(update={"api_key": _read_key(asked.model or "the model")})
    endpoint = await choice.endpoint(asked)
    if endpoint.api_key or endpoint.api_base:
        return asked
    key = os.environ.get(variable := key_variable(endpoint.name))
    if key:
        output.note(f"Using the key in {variable}.")
    elif endpoint.name.partition("/")[0] in HOSTED:
        if not sys.stdin.isatty():
            raise InvalidRequest(f"{endpoint.name} needs a key. Set {variable}, or use --key.")
        key = _read_key(endpoint.name)
    return asked.model_copy(update={"api_key": key})


def _show_trial(trial: ModelTrial) -> None:
    if not trial.problem:
        output.say(f"{trial.model} answered in {trial.seconds:.1f} s.")
    if not (trial.problem or trial.follows_schema):
        output.say("It did not give the JSON that was asked for, so it may extract no memories.")


def _show_saved(saved: ModelSaved) -> None:
    if saved.trial:
        _show_trial(saved.trial)
    when = "now uses" if saved.applied else "will, from its next start, use"
    output.say(f"Memlane {when} {saved.model or 'no model'}.")
    if saved.model:
        output.say("It will read your history. `memlane sleep --dry-run` tells what that costs.")


async def run(asked: SetModel, *, new_key: bool, only_try: bool, as_json: bool) -> None:
    home = Home.from_environment()
    choice = ModelChoice(home, control.workers_environment(home))
    if not (asked.model or asked.api_base or asked.off or new_key or only_try):
        output.show(models := await choice.offers(ListModels()), as_json, _show_offers)
        if as_json or not sys.stdin.isatty():
            return None if as_json else output.say("Choose one with `memlane model NAME`.")
        if not (name := _pick(models)):
            return None
        asked = asked.model_copy(update={"model": name})
    if not asked.off:
        asked = await _with_key(choice, asked, new_key=new_key)
    if only_try:
        output.show(trial := await choice.trial(await choice.endpoint(asked)), as_json, _show_trial)
        if trial.problem:
            raise MemlaneError(trial.problem)
        return None
    if (saved := await choice.save(asked)).applied:
        deadline = time.monotonic() + _RESTART_SECONDS
        while saving.is_announced(home):
            if time.monotonic() > deadline:
                raise MemlaneError("The model is saved. Start Memlane again to use it.")
            await asyncio.sleep(0.1)
        await control.wait_until_ready(home)
    return output.show(saved, as_json, _show_saved)
