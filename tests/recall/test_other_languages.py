"""Histories that are not in English, with the real multilingual model."""

import json
import shutil

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from memlane_core.config.settings import Settings
from memlane_core.domain.turns import Embeddable
from memlane_core.index import embedding
from memlane_core.index.embedding import bert, query_table
from memlane_core.index.embedding.files import model_files
from memlane_core.statements import weights
from memlane_core.statements.labels import Kind
from memlane_core.statements.network import unit
from memlane_core.statements.reader import Reader
from memlane_core.text.language import much_is_not_english

PORTUGUESE = {
    "allergy": "Sou alérgica a camarão, descobri no hospital no ano passado.",
    "home": "Moro em Coimbra com o meu marido desde 2019.",
    "work": "Trabalho como enfermeira no turno da noite.",
    "dog": "O meu cão chama-se Faísca e tem medo de trovoada.",
    "tax": "Qual é a diferença entre juros simples e juros compostos?",
    "rome": "Explica-me por que razão caiu o Império Romano do Ocidente.",
    "excel": "Como faço para somar uma coluna inteira numa folha de cálculo?",
}
ENGLISH = [
    "Can you explain how compound interest works on a mortgage?",
    "french bulldog breathing problems summer heat remedies",
    "I moved to Leeds in May and still haven't found a dentist.",
    "2026-03-01T09:00:00Z ERROR worker=7 status=502 upstream=10.0.0.4:8080 retry=3/5",
    "```python\nresult = sorted(items, key=lambda item: item.created)\n```",
]


@pytest.fixture(scope="module")
def multilingual():
    return embedding.load(Settings(embedder="multilingual"))


@pytest.mark.parametrize(
    "message",
    [
        *list(PORTUGUESE.values())[:3],
        "Ik woon in Utrecht en mijn dochter is net zes geworden.",
        "Kannst du mir sagen, was ich am Wochenende in Hamburg machen soll?",
        "Я работаю учителем в школе уже десять лет.",
        "我对花生过敏，请帮我推荐一道晚餐。",
        "मैं पुणे में रहता हूँ और मुझे चाय पसंद है।",
    ],
)
def test_a_history_is_foreign_when_much_of_it_is_and_not_for_a_few_messages(message):
    assert much_is_not_english([message] * 10 + ENGLISH * 3)
    assert not much_is_not_english([message] * 10 + ENGLISH * 100)
    assert not much_is_not_english([message])


def test_a_converted_model_agrees_with_an_independent_build_of_it(tmp_path):
    config, stored = (
        hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", name)
        for name in ("config.json", "model.safetensors")
    )
    with open(config) as file:
        bert.convert(json.load(file), stored, tmp_path / "model.onnx")
    (tmp_path / "tokenizer.json").symlink_to(model_files(Settings().embedder)[1])
    ours, theirs = embedding.load(Settings(embedder=str(tmp_path))), embedding.load(Settings())

    for text in (*ENGLISH, "Long. " * 700, ""):
        assert unit(ours.query(text).pooled) @ unit(theirs.query(text).pooled) > 0.96


def test_it_shares_no_tables_with_the_default_embedder(multilingual):
    default = embedding.key(Settings())

    assert multilingual.key == embedding.key(Settings(embedder="Multilingual"))
    assert weights.table_key(multilingual.key) != weights.table_key(default)
    assert query_table.load(multilingual) is None


def with_fewer_anchors(folder):
    """Copy the fitted weights with a fifth of the sentences, since embedding all is slow."""
    shutil.copytree(weights.FOLDER, folder)
    with np.load(folder / "anchors.npz") as anchors:
        texts, vectors = anchors["texts"].tobytes().split(b"\n"), anchors["vectors"]
    kept = np.frombuffer(b"\n".join(texts[::5]), np.uint8)
    np.savez(folder / "anchors.npz", texts=kept, vectors=vectors[::5])
    return folder


def test_an_embedder_without_weights_of_its_own_finds_statements_through_a_map(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(weights, "FOLDER", with_fewer_anchors(tmp_path / "fitted"))
    (folder := tmp_path / "unknown").symlink_to(model_files("multilingual")[0].parent)
    reader = Reader(embedding.load(Settings(embedder=str(folder))), tmp_path)
    assert not reader.ready

    read = reader.embed([Embeddable.of_turn("user", None, text) for text in PORTUGUESE.values()])

    chances = np.array([each.sentences.rows["kinds"][0, Kind.STATEMENT] for each in read])
    statements, questions = chances[:4], chances[4:]
    assert min(statements) > max(0.5, *questions) and np.median(questions) < 0.5


async def test_it_is_suggested_and_then_answers_english_with_portuguese(own_stack, tmp_path):
    said = (
        {"thread": name, "id": name, "role": "user", "at": "2026-03-01T09:00:00Z", "text": text}
        for name, text in PORTUGUESE.items()
    )
    (history := tmp_path / "history.jsonl").write_text("\n".join(map(json.dumps, said)))
    advice = "MEMLANE_EMBEDDER=multilingual"
    with own_stack() as stack:
        assert advice not in stack.run("status").stdout
        assert advice in stack.run("import", history).stderr
        assert advice in stack.run("status").stdout
    stack.set(embedder="multilingual")
    stack.up()

    assert (await stack.settled()).advice == ()
    async with await stack.connect() as memlane:
        for question, name in [
            ("Which seafood makes me ill?", "allergy"),
            ("What is my job?", "work"),
            ("What is my pet afraid of?", "dog"),
        ]:
            assert (await memlane.recall(question, wait=25)).hits[0].id == name
            text = (await memlane.context(question, wait=25)).text
            assert PORTUGUESE[name] in text
            assert PORTUGUESE["rome"] not in text


def test_all_shipped_weights_were_fitted_with_the_same_labels(multilingual):
    assert weights.is_fitted(multilingual.key)
    own, default = weights.load(weights.model_name(multilingual.key)), weights.load()

    assert {k: v.shape for k, v in own.items()} == {k: v.shape for k, v in default.items()}
