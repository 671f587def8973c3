import base64
import random
import string
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.redaction.redactor import Redactor
from sidecar.scrubber import Scrubber, spellings

CHANCE = random.Random(3)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(CHANCE.choices(alphabet, k=length))


KEYS = [
    f"sk-ant-api03-{noise(95)}",
    f"sk-proj-{noise(80)}",
    f"7123456789:AA{noise(33)}",
    f"ghp_{noise(36)}",
    f"github_pat_{noise(82)}",
    f"AKIA{noise(16, string.ascii_uppercase)}",
    f"AIza{noise(35)}",
    f"xoxb-1{noise(40)}",
    f"sk_live_{noise(24)}",
    f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}",
]
PRIVATE_KEY = "\n".join(
    ["-----BEGIN RSA PRIVATE KEY-----", noise(64), noise(64), "Ab==", "-----END RSA PRIVATE KEY-----"]
)
ENCODINGS = [
    lambda raw: raw.decode(),
    lambda raw: base64.b64encode(raw).decode(),
    lambda raw: base64.urlsafe_b64encode(b"key=" + raw).decode(),
    lambda raw: base64.encodebytes(b"a longer text with " + raw + b" in it").decode().strip(),
    lambda raw: raw.hex(),
    lambda raw: raw.hex(" ").upper(),
    lambda raw: "".join(f"%{byte:02x}" for byte in raw),
]
ORDINARY = [
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "id 123e4567-e89b-12d3-a456-426614174000",
    base64.b64encode(CHANCE.randbytes(300)).decode(),
    base64.b64encode(b"an ordinary sentence, long enough to be looked at").decode(),
    "https://example.org/" + quote("a path/with spaces?"),
    "task-management-dashboard-for-teams-and-other-people",
    "ANTHROPIC_API_KEY=sk-ant-api03-xxxxxxxxxxxxxxxxxxxxxxxx",
    "token = os.environ_get2_token",
    "password: ${DATABASE_PASSWORD_1}",
    "secret_key = /run/secrets/key_2024_01",
    "max_tokens=1024000000000, the password is wrong",
    "very " * 20,
    "Grüße, 你好 🙂",
]
SEED = "legal winner thank year wave sausage worth useful legal winner thank yellow zoo ocean"
WITHOUT_A_SHAPE = {
    f"my words: {SEED}!": "my words: [redacted]!",
    "\n".join(f"{n}. {word.title()}" for n, word in enumerate(SEED.split(), 1)): "1. [redacted]",
    f"DB_PASSWORD={noise(20)}": "DB_PASSWORD=[redacted]",
    f'{{"client_secret": "{noise(32, "0123456789abcdef")}"}}': '{"client_secret": "[redacted]"}',
    f"Authorization: Bearer {noise(30)}": "Authorization: Bearer [redacted]",
    f"postgres://app:{noise(16)}@db/x": "postgres://app:[redacted]@db/x",
}
redact = Redactor(["our-own-secret"]).redact


@pytest.mark.parametrize("encode", ENCODINGS)
def test_a_key_is_cut_out_in_any_encoding(encode):
    for key in (*KEYS, PRIVATE_KEY):
        assert redact(f"it is {encode(key.encode())}, so") == "it is [redacted], so", key


def test_a_private_key_goes_whole_also_as_a_json_string():
    assert redact('{"key": "' + PRIVATE_KEY.replace("\n", "\\n") + '"}') == '{"key": "[redacted]"}'


@pytest.mark.parametrize(("text", "shown"), WITHOUT_A_SHAPE.items())
def test_seed_phrases_and_random_assignments_are_cut_out(text, shown):
    assert redact(text) == shown


@pytest.mark.timeout(60)  # quadratic time would take hours
@pytest.mark.parametrize(
    "piece", ["a", "ab ", "%41", "eyJ", "zoo ", "token=", "-----BEGIN PRIVATE KEY-----\n", "://a:", "A" * 60 + "\n"]
)
def test_hostile_text_takes_linear_time(piece):
    text = piece * (500_000 // len(piece))
    assert len(redact(text, unfinished=True)) <= len(text)


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


SECRETS = st.builds(
    lambda key, encode: encode(key.encode()), st.sampled_from([*KEYS, PRIVATE_KEY]), st.sampled_from(ENCODINGS)
)


@given(st.lists(SECRETS | st.sampled_from([*ORDINARY, *WITHOUT_A_SHAPE, "our-own-secret"]), max_size=4), st.data())
def test_no_draft_shows_what_the_whole_text_hides(pieces, data):
    text = ", then ".join(pieces)
    for cut in data.draw(st.lists(st.integers(0, len(text)), max_size=20)):
        assert redact(text).startswith(redact(text[:cut], unfinished=True))


@given(st.lists(st.sampled_from([*sorted(spellings("aab/aab+é")), b"aa", b"b", b" "]), max_size=8), st.randoms())
async def test_any_chunking_of_a_reply_gives_the_same_bytes(pieces, chance):
    async def chunks():
        start = 0
        while start < len(whole):
            yield whole[start : (start := start + chance.randint(1, 12))]

    scrubber, whole = Scrubber(["aab/aab+é", "aabaab"]), b"".join(pieces)
    streamed = b"".join([chunk async for chunk in scrubber.stream(chunks())])
    assert streamed == scrubber.mask(whole) and len(streamed) == len(whole)
    assert not any(needle in streamed for needle in spellings("aab/aab+é"))


def test_binary_noise_is_not_taken_for_a_password_in_a_url():
    noise, url = "WO://&[:\x153u\x05bj\x18f.\x14@x.", "postgres://app:s3cr3t-Pa55w0rd@db/main"
    assert Redactor().redact(f"{noise} {url}") == f"{noise} postgres://app:[redacted]@db/main"
