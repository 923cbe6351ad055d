"""What the hook adds to prompts, given a folder of Claude Code's transcripts.

Each conversation's own prompts are asked before it is imported. The prompts in a file are then
asked in the last conversation's folder, twelve to a conversation. Every addition is printed, for
a reader to judge whether it bears on its prompt.
"""

import argparse
import asyncio
import json
import time
import uuid
from pathlib import Path

from bench.support import Results, fresh_stack, percentile
from memlane_cli.hook import transcript
from memlane_core.text.tokens import count_tokens
from memlane_core.transfer.importing.run import import_path

_PROMPTS_A_CONVERSATION = 12


def converse(stack, directory, prompts, times):
    """Return the tokens of the opening, and those of each prompt."""
    session, sizes = uuid.uuid4().hex, []
    for prompt in (None, *prompts):
        name = "UserPromptSubmit" if prompt else "SessionStart"
        event = {"hook_event_name": name, "session_id": session, "cwd": directory, "prompt": prompt}
        started = time.perf_counter()
        done = stack.run("hook", input=json.dumps(event | {"transcript_path": None}))
        times.append(1000 * (time.perf_counter() - started))
        assert not done.stderr, done.stderr
        text = (
            json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext")
        )
        sizes.append(count_tokens(text or ""))
        if prompt:
            print(f"> {prompt[:200]!r}", *filter(None, [text]), sep="\n")
    return sizes[0], sizes[1:]


async def run(stack, asked, results):
    read = {
        path: transcript.read("claude-code", "", path) for path in asked.folder.rglob("*.jsonl")
    }
    paths = [path for path in read if read[path].exchanges]
    times, own = [], []
    async with await stack.connect() as memlane:
        for path in sorted(paths, key=lambda path: read[path].exchanges[-1].at):
            exchanges = read[path].exchanges
            prompts = [m.text for each in exchanges for m in each.messages if m.role == "user"]
            own.append(converse(stack, exchanges[0].directory, prompts, times))
            await import_path(memlane, path)
            await stack.settled()
    lines = asked.prompts.read_text().splitlines() if asked.prompts else []
    directory = asked.directory or exchanges[0].directory
    starts = range(0, len(lines), _PROMPTS_A_CONVERSATION)
    new = [converse(stack, directory, lines[n:][:_PROMPTS_A_CONVERSATION], times) for n in starts]
    for title, conversations in (("The transcripts' prompts", own), ("The file's prompts", new)):
        sizes = [size for _, each in conversations for size in each]
        added = (
            f"{sum(map(bool, sizes))} of {len(sizes)} drew something, {sum(sizes)} tokens in all"
        )
        results.add(title, added, "2,000 tokens for twelve")
    results.add("The largest opening", f"{max(size for size, _ in own + new)} tokens", "600")
    results.add("The hook", f"p50 {percentile(times, 0.5):.0f} ms", "under 150 ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--prompts", type=Path, help="a file with a prompt on each line")
    parser.add_argument("--directory", help="the working directory for those prompts")
    asked = parser.parse_args()
    with fresh_stack(("ingest", "recall", "gateway")) as stack:
        asyncio.run(run(stack, asked, Results()))


if __name__ == "__main__":
    main()
