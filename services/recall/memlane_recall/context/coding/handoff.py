"""Tells where a project's work stopped, and what was done to a file."""

from itertools import islice

from memlane_core.capture import work
from memlane_core.capture.checks import KINDS, most_general
from memlane_core.capture.narration import left_open
from memlane_core.text.quoting import for_prompt, name_for_prompt
from memlane_recall.context.budget import Budget
from memlane_recall.context.coding.entries import Entries
from memlane_recall.context.coding.work_history import Exchange, WorkHistory

_THREADS, _THREADS_READ = 3, 12
_FILE_CHANGES = 3
_FILES = 8
_ROUTINE_WORDS = 5
_COMMAND_SHARE, _THREAD_SHARE = 0.25, 0.6
_WHY = "It tells where the work stopped."


def _substantial(history: WorkHistory, exchanges: list[Exchange]) -> list[Exchange]:
    """Leave out go-aheads such as "commit this", unless there is nothing else."""

    def words(exchange: Exchange) -> int:
        return 0 if exchange.prompt is None else len(history.turns.text[exchange.prompt].split())

    return [each for each in exchanges if words(each) > _ROUTINE_WORDS] or exchanges[:1]


def _open_items(history: WorkHistory, exchanges: list[Exchange], outcome: Exchange) -> list[str]:
    last = exchanges[-1]
    facts = history.facts(next((e.work for e in exchanges[::-1] if e.work is not None), None))
    items = [*facts[work.OPEN], *(f"`{command}` failed" for command in facts[work.FAILING])]
    for row in dict.fromkeys((last.answer, outcome.answer)):
        items += [] if row is None else left_open(history.turns.text[row])
    return items + (["the last request got no final answer"] if last.answer is None else [])


def _conversation(
    history: WorkHistory, entries: Entries, exchanges: list[Exchange], tokens: int
) -> None:
    """`tokens` is the room for one line."""
    first, *later = _substantial(history, exchanges)
    entries.asked("Asked", first, tokens)
    for exchange in later[-1:]:
        entries.asked("Last asked", exchange, tokens)
    changed = [(each, history.facts(each.work)[work.CHANGED]) for each in exchanges]
    # "Yes, do it" may follow the last request, and its answer then has the outcome.
    outcomes = [
        each for each, files in changed if files or each.findings or each in (first, *later)
    ]
    outcome = next((each for each in outcomes[::-1] if each.answer is not None), outcomes[-1])
    entries.concluded(outcome, tokens * 3 // 2)
    source = exchanges[-1].rows[-1]
    entries.line("Left open", "; ".join(_open_items(history, exchanges, outcome)), tokens, source)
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


def tell_handoff(history: WorkHistory, budget: Budget) -> list[str]:
    with budget.at_most(_COMMAND_SHARE):
        commands = _commands(history, budget)
    name = name_for_prompt(history.project_name)
    entries = Entries(history, budget, f"Recent conversations in {name}, latest first:", _WHY)
    read = map(history.exchanges, islice(history.threads(), _THREADS_READ))
    threads = list(islice(filter(None, read), _THREADS))
    for number, exchanges in enumerate(threads, 1):
        with budget.at_most(1 if number == len(threads) else _THREAD_SHARE):
            if entries.begin(exchanges):
                _conversation(history, entries, exchanges, min(max(budget.left // 6, 14), 60))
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
