"""The examples in the docs run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


async def test_the_commands_in_concepts_work_and_the_queries_find_rows(stack, space, owner):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = stack.environment | {"MEMLANE_SPACE": space, "PATH": path}
    script = "".join(blocks("docs/concepts.md", "sh"))

    done = subprocess.run(["sh", "-ec", script], env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    await owner.record("t", [{"id": "1", "role": "user", "text": "I keep bees."}])
    await owner.remember("Ada keeps bees", sources=[{"thread": "t", "id": "1"}])
    for query in blocks("docs/sql.md", "sql"):
        assert (await owner.sql(query)).rows, query


def test_the_readme_example_prints_what_it_says(stack):
    [example] = blocks("README.md", "python")

    done = subprocess.run(
        [sys.executable, "-c", example], env=stack.environment, capture_output=True, text=True
    )

    assert done.stdout.strip() == example.rpartition("# ")[2].strip(), done.stderr


def test_the_examples_for_products_run(stack, model, tmp_path):
    examples = [each for each in blocks("docs/building.md", "python") if "adapters" not in each]
    check = (
        'reply("ada@example.com", "I keep bees.")\nprint(reply("ada@example.com", "My bees?"))\n'
    )
    (tmp_path / "bot.py").write_text("\n".join([examples[0], check, *examples[1:-1]]))
    (tmp_path / "test_bot.py").write_text(examples[-1])
    model.answer = lambda asked: "Known." if "keep bees" in str(asked) else "Unknown."
    environment = stack.environment | {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}

    def run(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    printed = run("bot.py")

    for expected in (
        "Known.",
        "'ada@example.com'",
        "[{'order': 1042}, {'order': 1042}]",
        "14 days",
    ):
        assert expected in printed
    assert "1 passed" in run("-m", "pytest", "-q")
