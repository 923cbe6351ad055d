import shutil
import subprocess

import pytest

from memlane.home import Home
from memlane_core.capture.moves import with_earlier_places
from memlane_core.capture.repositories import moved_to, project_of
from memlane_core.domain.projects import in_scope


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        environment = {"HOME": str(tmp_path), "PATH": "/usr/bin:/usr/local/bin:/bin"}
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)

    return run


def repository(git, folder, remote=None):
    git("init", "-b", "main", folder)
    git("-C", folder, "commit", "--allow-empty", "-m", "first")
    if remote:
        git("-C", folder, "remote", "add", "origin", remote)


@pytest.mark.parametrize(
    "remote",
    [
        "git@example.org:acme/shop.git",
        "https://mira:s3cret@example.org/Acme/shop/",
        "ssh://git@example.org:2222/acme/shop.git",
    ],
)
def test_every_form_of_an_address_is_one_project(tmp_path, remote):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/config").write_text(f'[remote "origin"]\n\turl = {remote}\n')

    assert project_of(str(tmp_path / "src")).name == "shop@example.org/acme"


@pytest.mark.parametrize("remote", [None, "git@example.org:acme/shop.git"])
def test_worktrees_and_clones_are_one_project_and_a_namesake_is_another(git, tmp_path, remote):
    repository(git, "shop", remote)
    repository(git, "other/shop")
    git("-C", "shop", "worktree", "add", "../shop-feat")
    git("clone", "shop", "copy")

    shop, *same, other = (
        project_of(str(tmp_path / each)) for each in ("shop", "shop-feat", "copy", "other/shop")
    )

    assert {each.name for each in same} == {shop.name}
    assert not in_scope(other.name, shop.all_names) and not in_scope(shop.name, other.all_names)
    assert in_scope("Shop", shop.all_names) and in_scope("copy", same[1].all_names)
    assert in_scope(shop.name, "shop")
    git("-C", "shop", "worktree", "remove", "../shop-feat")
    assert project_of(str(tmp_path / "shop-feat"), branch="mira/feat").name == shop.name
    assert project_of(str(tmp_path / "shop-api"), branch="main").name == "shop-api"


def test_worktrees_of_bare_clones_are_kept_apart(git, tmp_path):
    for name in ("blog", "wiki"):
        repository(git, f"sources/{name}")
        git("clone", "--bare", f"sources/{name}", f"{name}/.bare")
        git("-C", f"{name}/.bare", "worktree", "add", "../main", "main")

    blog, wiki = (project_of(str(tmp_path / name / "main")) for name in ("blog", "wiki"))

    assert blog.name.startswith("blog@") and not in_scope(wiki.name, blog.all_names)
    assert in_scope("main", blog.all_names)


def test_a_repository_keeps_its_past_when_it_gains_a_remote(git, tmp_path):
    repository(git, "draft")
    before = project_of(str(tmp_path / "draft"))
    git("-C", "draft", "remote", "add", "origin", "git@example.org:acme/shop.git")

    assert in_scope(before.name, project_of(str(tmp_path / "draft")).all_names)


def test_a_moved_repository_keeps_its_past_and_a_copy_does_not_get_it(git, tmp_path):
    def opened(folder):
        return with_earlier_places(project_of(str(tmp_path / folder)), Home(tmp_path / "home"))

    repository(git, "old/draft")
    before = opened("old/draft")
    shutil.copytree(tmp_path / "old/draft", tmp_path / "copy")
    assert not in_scope(before.name, opened("copy").all_names)

    (tmp_path / "old/draft").rename(tmp_path / "shop")
    assert in_scope(before.name, opened("shop").all_names)
    assert not in_scope(before.name, opened("copy").all_names)
    git("-C", "shop", "remote", "add", "origin", "git@example.org:acme/shop.git")
    assert in_scope(before.name, opened("shop").all_names)


def test_the_home_folder_sees_only_what_is_global(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    home = project_of(str(tmp_path))

    assert home.name is None and in_scope(None, home.all_names)
    assert not in_scope("shop", home.all_names)


def test_a_conversation_keeps_its_project_in_a_submodule_only(git, tmp_path):
    for folder in ("shop", "shop/vendor/lib", "blog"):
        repository(git, folder)
    shop = project_of(str(tmp_path / "shop"))

    assert moved_to(shop, str(tmp_path / "shop/vendor/lib")) == shop
    assert moved_to(shop, str(tmp_path / "blog")).name.startswith("blog@")
    shutil.rmtree(tmp_path / "shop")
    assert project_of(str(tmp_path / "shop/.claude/worktrees/fix")).name == "shop"


def test_a_folder_of_another_machine_is_named_by_its_last_part():
    assert project_of(r"C:\Users\mira\code\shop").name == "shop"
    assert project_of("/gone/x", remote="git@example.org:acme/shop").name == "shop@example.org/acme"
