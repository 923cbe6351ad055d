import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memlane.redaction import REDACTED, redact, redact_within
from tests.support.credentials import case_of, cases
from tests.support.effort import scaled
from tests.support.remains import holding
from tests.support.turns import turns


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


KEY = "sk-proj-" + made_up(48)
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))
PEM = "\n".join([BEGIN, made_up(64), made_up(63), "Qk9P==", END])
HEX, UUID = made_up(40, "0123456789abcdef"), "0b9f6c1e-52d4-4c7a-9e3b-7f1a2d8c4e60"
SECRETS = [
    ("Use {} for now.", KEY),
    ("キーは{}です", "sk-ant-api03-" + made_up(90)),
    ("({})", "ghp_" + made_up(36)),
    (r'"line\n{}"', "ghp_" + made_up(36)),
    ("id {}, thanks", "AKIA" + made_up(16, string.ascii_uppercase + "234567")),
    ("?key={}&q=1", "AIza" + made_up(35)),
    ("{}", "xoxb-123456789012-" + made_up(24)),
    ("{}.", f"eyJ{made_up(20)}.eyJ{made_up(50)}.{made_up(43)}"),
    ("Here:\n{}\nDoes it work?", PEM),
    ("Here:\r\n{}\r\n", PEM.replace("\n", "\r\n")),
    ('"private": "{}\\n"', PEM.replace("\n", "\\n")),
    ("{}\n\nand it stops there", f"{BEGIN}\n{made_up(64)}"),
    ("postgres://app:{}@db.internal:5432/main", "p@ss:w0rd"),
    ("redis://:{}@cache", "hunter"),
    ("https://hooks.slack.com/services/T01/B02/{}", made_up(24)),
    ("export DB_PASSWORD={}", "correcthorse"),
    ("My wifi password is {}.", "Tr0ub4dor&3"),
    ("**Password:** {}", "hunter22"),
    ('{{"password": "{}", "user": "ada"}}', "opensesame"),
    ("Server=db;Password={};Timeout=3", "s3cr3t!x"),
    ("aws_secret_access_key = {}", made_up(20) + "/+" + made_up(18)),
    ("SERVICE_TOKEN={}", HEX),
    ("os.environ['API_KEY'] = '{}'", UUID),
    ("curl -H 'Authorization: Bearer {}' x", made_up(30)),
    ("Authorization: Basic {}", "YWRhOmxvdmVsYWNl"),
]
HARMLESS = [
    f"Reverted in commit {HEX}, request {UUID}.",
    f"key: {UUID} sha256:{made_up(64, '0123456789abcdef')}",
    "The password is incorrect. My secret is that I never sleep. The key is patience.",
    "The password is case-sensitive; password: 8-character minimum",
    "password = os.environ['DB_PASSWORD']; connect(password=password, token=self.token2)",
    "password: z.string().min(8), password: hashedPassword, api_key: str, max_tokens=100000",
    'errors = {"password": "Password must be longer"}',
    "API_KEY=${API_KEY} PASSWORD=$PASSWORD TOKEN=<your token> API_KEY=your_api_key_goes_here_1",
    "postgres://user:password@localhost/db http://localhost:8080/@ada git@host:a/b.git",
    "sk-learn-is-a-library-for-python task-1234567890123456789012345 sk-" + "x" * 40,
    f"A key starts with {BEGIN} and ends with {END}.",
    "PRIVATE_KEY=/etc/ssl/private/host2024.pem CACHE_KEY=user_profile_cache_v2",
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
def test_a_credential_goes_and_the_words_around_it_stay(around, secret):
    assert redact(around.format(secret)) == around.format(REDACTED)


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_code_and_talk_about_credentials_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize("name", ["secrets", "lookalikes"])
@pytest.mark.parametrize("seed", range(scaled(5)))
def test_every_case_that_the_rules_were_tuned_on_is_right(name, seed):
    assert [case.text for case in cases(name, seed) if not case.is_handled()] == []


@pytest.mark.parametrize(("name", "most"), [("secrets", 5), ("lookalikes", 0)])
def test_the_held_out_half_meets_the_targets(name, most):
    held_out = cases(f"{name}-held-out")
    wrong = sum(not case.is_handled() for case in held_out)

    assert (len(held_out), wrong <= most) == (100, True)


@pytest.mark.parametrize(
    "line",
    [
        "The password for the NAS is ⟦correct-horse-battery⟧ and the user is admin",
        "Mein Passwort ist ⟦Kuchen2020⟧",
        "密码：⟦abc12345⟧",
        "İİİ tool --password ⟦t3apot⟧ run",
        "mysql -u root -p⟦Pa55w.rd⟧ -h db",
        "curl -u admin:⟦Tr0ub4dor&3⟧ localhost",
        "Uid=sa;Pwd=⟦plainword⟧;",
        "<password>⟦marmalade⟧</password>",
        'password: str = "⟦marmalade⟧"',
        "- name: DB_PASSWORD⏎  value: ⟦marmalade⟧",
        '{"auth": "⟦‹a30›==⟧"}',
        "Cookie: a=b; remember=⟦‹a32›⟧; c=d",
        "Azure: ⟦abc8Q~‹a34›⟧, Bedrock too",
        "⟦ABSK‹a120›⟧",
        "⟦HRKU-‹uuid›⟧",
        "⟦sntryu_‹h64›⟧",
        "The password is SHA-256 hashed",
        "git checkout sk-1234-fix-login-redirect-loop",
        "SORT_KEY=2026-03-01T09:00:00Z",
        "Boarding-pass: LH1234",
        '"confirm_password": "Confirm"',
        "PASSWORD = new_password",
    ],
)
def test_exactly_the_secret_goes(line):
    text, secret = case_of(line)

    assert redact(text) == (text.replace(secret, REDACTED) if secret else text)


def test_the_name_of_a_field_is_its_label():
    given = {"login": {"password": "marmalade", "user": "ada"}, "key": "ada.employer"}

    assert redact_within(given) == given | {"login": {"password": REDACTED, "user": "ada"}}


PIECES = [
    *(secret for _, secret in SECRETS),
    *"password PASSWORD token secret _KEY = : :// @ ' \" \\n , ; & . / - abc123 Bearer".split(),
    *(" ", " is ", "\n", "\ud800", BEGIN, END, REDACTED, "Authorization: Bearer "),
]


@settings(max_examples=scaled(600))
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_redacting_again_changes_nothing(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "piece", ["sk-", "eyJ-", "://a:", "password=", "cookie:", "curl ", BEGIN, "a", "a1_"]
)
def test_a_megabyte_of_near_misses_finishes(piece):
    text = "token=" + piece * (scaled(2**20) // len(piece))
    assert redact(f"{text} {KEY}").endswith(" " + REDACTED)


async def test_no_credential_reaches_the_log(stack, owner):
    secret = "ghp_" + made_up(37)
    await owner.record("t", turns(f"The deploy token {secret} works"), title=secret)
    await owner.remember(f"Deploys use {secret}", kind="runbook", steps=[f"export T={secret}"])
    await owner.edit_block("state", text=secret)

    found = await owner.recall("deploy", wait=20)

    assert [REDACTED in hit.text for hit in found.hits] == [True, True]
    assert holding(stack.home.log, secret) == []
