"""Tells where a project's work stopped, and what was done to a file."""

from collections.abc import Iterable
from itertools import islice

from memlane_core.capture import work
from memlane_core.capture.checks import KINDS, most_general
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_recall.context.budget import Budget
from memlane_recall.context.coding.entries import Entries
from memlane_recall.context.coding.open_items import OpenItems
from memlane_recall.context.coding.work_history import Exchange, WorkHistory

_THREADS, _THREADS_READ = 3, 12
_FILE_CHANGES = 3
_FILES = 8
_ROUTINE_WORDS = 5
_COMMAND_SHARE, _THREAD_SHARE = 0.25, 0.6
_WHY = "It tells where the work stopped."

_Thread = tuple[list[Exchange], list[str]]
"""A conversation's exchanges, and what it left open."""


def _substantial(history: WorkHistory, exchanges: list[Exchange]) -> list[Exchange]:
    """Leave out go-aheads such as "commit this", unless there is nothing else."""

    def words(exchange: Exchange) -> int:
        return 0 if exchange.prompt is None else len(history.turns.text[exchange.prompt].split())

    return [each for each in exchanges if words(each) > _ROUTINE_WORDS] or exchanges[:1]


def _did_work(exchange: Exchange) -> bool:
    return exchange.work is not None or bool(exchange.findings)


def _is_remark(history: WorkHistory, exchange: Exchange) -> bool:
    """Tell whether an exchange did nothing, and got an answer as short as "Saved."."""
    if exchange.answer is None or _did_work(exchange):
        return False
    return len(history.turns.text[exchange.answer].split()) <= _ROUTINE_WORDS


def _conversation(
    history: WorkHistory, entries: Entries, exchanges: list[Exchange], left: list[str], tokens: int
) -> None:
    """`left` has what it left open, and `tokens` is the room for one line."""
    requests = _substantial(history, exchanges)
    changed = [(each, history.facts(each.work)[work.CHANGED]) for each in exchanges]
    # "Yes, do it" may follow the last request, and its answer then has the outcome.
    outcomes = [
        each
        for each, files in changed
        if files or each.findings or each in (requests[0], requests[-1])
    ]
    # A closing remark such as "remember that" does not stand for the work before it.
    if any(files for _, files in changed):
        while len(outcomes) > 1 and _is_remark(history, outcomes[-1]):
            remark = outcomes.pop()
            requests = [each for each in requests if each is not remark] or requests
    outcome = next((each for each in outcomes[::-1] if each.answer is not None), outcomes[-1])
    entries.asked("Asked", requests[0], tokens)
    for exchange in requests[1:][-1:]:
        entries.asked("Last asked", exchange, tokens)
    entries.concluded(outcome, tokens * 3 // 2)
    source = exchanges[-1].rows[-1]
    entries.line("Left open", "; ".join(left), tokens * 3 // 2, source)
    files = list(dict.fromkeys(file for _, own in changed[::-1] for file in own))
    more = f" and {len(files) - _FILES} more" if len(files) > _FILES else ""
    entries.line("Changed", ", ".join(files[:_FILES]) + more, tokens * 3 // 2, source)
    entries.chosen(exchanges, tokens)


def _commands(history: WorkHistory, budget: Budget) -> str:
    entries = Entries(history, budget, "Commands that last succeeded:", _WHY)
    succeeded = history.commands()
    for kind in filter(succeeded.get, KINDS):
        command = most_general(list(succeeded[kind]))
        entries.line(kind, f"`{command}`", 2 * len(command), succeeded[kind][command])
    return entries.section.text()


def _worth_telling(threads: Iterable[_Thread]) -> list[_Thread]:
    """Choose the latest conversation, and others that were more than one quick question.

    Quick questions fill only the places that are left over.
    """
    read: list[_Thread] = []
    chosen: list[int] = []
    for number, (exchanges, left) in enumerate(threads):
        read.append((exchanges, left))
        if number == 0 or len(exchanges) > 1 or _did_work(exchanges[0]):
            chosen.append(number)
        if len(chosen) == _THREADS:
            break
    chosen += [number for number in range(len(read)) if number not in chosen]
    return [read[number] for number in sorted(chosen[:_THREADS])]


def tell_handoff(history: WorkHistory, budget: Budget) -> list[str]:
    with budget.at_most(_COMMAND_SHARE):
        commands = _commands(history, budget)
    name = name_for_prompt(history.project_name)
    entries = Entries(history, budget, f"Recent conversations in {name}, latest first:", _WHY)
    read = map(history.exchanges, islice(history.threads(), _THREADS_READ))
    open_items = OpenItems(history)
    threads = _worth_telling((each, open_items.of(each)) for each in read if each)
    for number, (exchanges, left) in enumerate(threads, 1):
        with budget.at_most(1 if number == len(threads) else _THREAD_SHARE):
            if entries.begin(exchanges):
                tokens = min(max(budget.left // 6, 14), 60)
                _conversation(history, entries, exchanges, left, tokens)
    return [entries.section.text(), commands]


def tell_changes(history: WorkHistory, budget: Budget, query: str) -> str:
    """Tell of the latest exchanges that changed a file which the query names."""
    why = "It changed a file that the request names."
    entries = Entries(history, budget, "Earlier changes, latest first:", why)
    for path, row in islice(history.changes_to(query), _FILE_CHANGES):
        exchange, outcome = history.exchange_and_outcome(row)
        if exchange and outcome and entries.begin([exchange], f"changed {for_prompt(path)}"):
            entries.asked("Asked", exchange, 35)
            entries.concluded(outcome, 55)
    return entries.section.text()
