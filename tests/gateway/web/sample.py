"""The demo's fictional history, with the memories that an assistant might have drawn from it."""

from memlane_cli.demo import SAMPLE

ENTITIES = {
    "Ada": "person",
    "Noor": "person",
    "Biscuit": "person",
    "Home server": "project",
    "Val Selva race": "project",
    "Tidewatch": "project",
}


def _turn(thread, turn, quote):
    return [{"thread": thread, "id": turn, "quote": quote}]


# What each is about, the day from which it holds, and its fields.
MEMORIES = [
    (
        ["Ada"],
        "2021-09-01",
        {
            "text": "Ada works at the harbour authority.",
            "key": "ada.employer",
            "tags": ["work"],
            "sources": _turn("work", "1", "my notice at the harbour authority"),
        },
    ),
    (
        ["Ada"],
        "2026-01-17",
        {
            "text": "Ada has a severe peanut allergy.",
            "rationale": "It rules out satay and some pestos, and a mistake is dangerous.",
            "tags": ["health", "food"],
            "importance": 1,
            "sources": _turn("dinner", "3", "I have a severe peanut allergy"),
        },
    ),
    (
        ["Noor", "Ada"],
        "2026-01-17",
        {
            "text": "Ada's sister Noor is vegetarian.",
            "kind": "preference",
            "tags": ["food"],
            "sources": _turn("dinner", "3", "My sister Noor is vegetarian"),
        },
    ),
    (
        ["Home server"],
        "2026-02-08",
        {
            "text": "Backups stopped after the server was renamed.",
            "kind": "incident",
            "cause": "The certificate did not list cellar.home.arpa.",
            "fix": "A new certificate, then a restart of the backup service.",
            "project": "home-server",
            "sources": _turn("server", "1", "ERR_TLS_CERT_ALTNAME_INVALID"),
        },
    ),
    (
        ["Home server", "Ada"],
        "2026-02-08",
        {
            "text": "Back up the home server with restic.",
            "kind": "decision",
            "rationale": "Ada wants encrypted snapshots.",
            "rejected_options": ["rsync"],
            "project": "home-server",
            "sources": _turn("server", "5", "dropping rsync for restic"),
        },
    ),
    (
        ["Home server"],
        "2026-02-08",
        {
            "text": "Keep the repository password off the machine that it protects.",
            "kind": "lesson",
            "project": "home-server",
        },
    ),
    (
        ["Val Selva race", "Ada"],
        "2026-03-01",
        {
            "text": "Ada sleeps badly at altitude.",
            "kind": "observation",
            "tags": ["health"],
            "sources": _turn("trip", "3", "I lay awake half of every night"),
        },
    ),
    (
        ["Val Selva race"],
        "2026-03-01",
        {
            "text": "Ada's left knee hurts on long descents.",
            "kind": "observation",
            "tags": ["health"],
            "sources": _turn("trip", "5", "My left knee also complains"),
        },
    ),
    (
        ["Biscuit"],
        "2026-05-03",
        {
            "text": "Biscuit gets half a thyroid tablet every morning, in tuna.",
            "tags": ["health"],
            "sources": _turn("cat", "3", "half a thyroid tablet every morning"),
        },
    ),
    (["Biscuit", "Noor"], "2026-05-03", {"text": "Noor looks after Biscuit when Ada is away."}),
    (
        ["Val Selva race"],
        "2026-09-20",
        {"text": "Ada finished the Val Selva race in just under nine hours."},
    ),
    (
        ["Ada"],
        "2026-09-20",
        {
            "text": "Ada wants to play a Satie piece by spring.",
            "kind": "preference",
            "tags": ["music"],
            "sources": _turn("piano", "3", "a Satie piece by spring"),
        },
    ),
    (
        ["Tidewatch", "Ada"],
        "2026-06-01",
        {
            "text": "Ada works at Tidewatch, building flood forecasts.",
            "key": "ada.employer",
            "rationale": "She left the harbour authority for a four-day week.",
            "tags": ["work"],
            "sources": _turn(
                "work", "3", "I start at Tidewatch on the first of June, building flood forecasts"
            ),
        },
    ),
]


def load(owner, agent):
    upload = f"/v1/spaces/{owner.space}/import?name={SAMPLE.name}"
    owner.http.post(upload, content=SAMPLE.read_bytes()).raise_for_status()
    ids = {
        name: agent.remember(text=name, kind=kind, valid_from="2026-01-17T12:00:00Z")["id"]
        for name, kind in ENTITIES.items()
    }
    for about, day, fields in MEMORIES:
        made = agent.remember(**fields, valid_from=f"{day}T12:00:00Z")["id"]
        for name in about:
            agent.link(source=made, target=ids[name])
        if fields.get("importance") == 1:
            owner.pin(id=made)
    agent.edit_block(name="persona", text="Be brief, and say when you are unsure.")
    agent.edit_block(name="human", text="Ada works at the harbour authority. She has a cat.")
    agent.edit_block(name="human", mode="replace", old="the harbour authority", text="Tidewatch")
    agent.edit_block(name="human", text="Severe peanut allergy.")
    owner.configure(policy="review")
    agent.remember(
        text="Ada works at Tidewatch four days a week, building flood forecasts.",
        key="ada.employer",
        sources=_turn("work", "3", "Four days a week, finally"),
    )
    agent.remember(
        text="Ada played piano for two years as a child.",
        tags=["music"],
        sources=_turn("piano", "3", "Two years as a child"),
    )
    agent.edit_block(name="human", text="Learning piano this winter.")
    owner.recall(query="Ada", wait=25)
