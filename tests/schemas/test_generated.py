import json
import os
import subprocess
import sys

import jsonschema

from docs import generate
from docs import schema_documents as documents
from tests.support.turns import event, turns


def test_generated_files_have_not_drifted():
    # The tests' own processes have a longer default wait, which must not reach the schemas.
    program = "import json, docs.generate; print(json.dumps(docs.generate.files()))"
    plain = os.environ | {"PYTHONPATH": str(generate.ROOT)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=plain)
    kept, fresh = generate.on_disk(), json.loads(printed)

    drifted = [name for name in kept | fresh if kept.get(name) != fresh.get(name)]
    assert drifted == [], "run ./run generate"


def test_the_published_schema_accepts_good_turns_and_refuses_bad_ones():
    schema = documents.json_schemas()["events/memlane.turns.recorded.v1.json"]
    validator = jsonschema.Draft202012Validator(schema)

    assert validator.is_valid(json.loads(event("trip", turns("Hello"))))
    assert not validator.is_valid(json.loads(event("trip", turns("Hello", role="robot"))))


def test_asyncapi_schemas_are_draft_7_and_every_reference_resolves():
    document = documents.asyncapi()
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft7Validator.check_schema(schema)

    references = []
    json.loads(json.dumps(document), object_hook=lambda o: references.append(o.get("$ref")) or o)
    assert any(references)
    for reference in filter(None, references):
        node = document
        for part in reference.split("/")[1:]:
            node = node[part]
