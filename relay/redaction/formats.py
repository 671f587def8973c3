"""Secrets that can be told by their shape alone. RE2 keeps every search linear."""

from collections.abc import Iterator

import re2

from sidecar.scrubber import Span

KEY_LINE = r"(?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)?-----"
FORMATS = {
    "Anthropic": r"sk-ant-[a-z]{2,8}\d{0,2}-[\w-]{20,}",
    "OpenAI, OpenRouter": r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}",
    "OpenAI's older keys, DeepSeek": r"\bsk-[A-Za-z0-9]{32,}",
    "Telegram": r"\d{8,12}:AA[\w-]{33,}",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}",
    "GitLab": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",
    "AWS": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "Google": r"\bAIza[\w-]{35}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{28}|\b1//0[\w-]{40,}",
    "Slack": r"xox[abeprs]-\d[\w-]{20,}|xapp-\d-[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "Discord": r"discord(?:app)?\.com/api/webhooks/\d+/[\w-]{60,}",
    "Stripe": r"[rs]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{24,}",
    "npm": r"npm_[A-Za-z0-9]{36}",
    "PyPI": r"pypi-AgE[\w-]{50,}",
    "Hugging Face": r"\bhf_[A-Za-z0-9]{34,}",
    "Groq, xAI, Perplexity": r"\b(?:gsk_|xai-|pplx-)[A-Za-z0-9]{40,}",
    "Tavily": r"tvly-(?:dev-|prod-)?[A-Za-z0-9]{24,}",
    "SendGrid": r"SG\.[\w-]{22}\.[\w-]{43}",
    "DigitalOcean": r"do[opr]_v1_[0-9a-f]{64}",
    "Docker Hub": r"dckr_pat_[\w-]{27,}",
    "Tailscale": r"tskey-[a-z]+-\w+-\w{20,}",
    "HashiCorp Vault": r"\bhv[sbr]\.[\w-]{24,}",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "JSON Web Token": r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}",
    "TOTP seed": r"otpauth://\S{0,200}?secret=[A-Za-z2-7]{16,}",
}
TOKEN = re2.compile("|".join(FORMATS.values()).encode())
KEY_BEGIN = re2.compile(f"-----BEGIN {KEY_LINE}".encode())
MAY_BEGIN = re2.compile(f"-----BEGIN (?:{KEY_LINE}|[A-Z0-9 -]*$)".encode())
# What follows the first line: headers, then base64 in any wrapping, even as a JSON string or in a quote.
KEY_HEADERS = r"(?:[\s>]|\\[nr]|[A-Z][\w-]+: [^\n\\]*)*"
KEY_END = rf"(?:-----END {KEY_LINE}|-[A-Z0-9 -]*$)?"  # a draft may stop inside it
KEY_BODY = re2.compile(rf"{KEY_HEADERS}[A-Za-z0-9+/=]{{16}}[A-Za-z0-9+/=\s>\\]*{KEY_END}".encode())
PLACEHOLDER = re2.compile(rb"(?i)example|x{8}|0{12}|your[_-]?(?:api|key|token)")


def find(data: bytes) -> Iterator[Span]:
    for found in TOKEN.finditer(data):
        if not PLACEHOLDER.search(found[0]):
            yield found.span()
    for begin in KEY_BEGIN.finditer(data):
        following = data.find(b"-----BEGIN ", begin.end())
        if body := KEY_BODY.match(data, begin.end(), following if following > 0 else len(data)):
            yield begin.start(), body.end()


def open_ending(data: bytes) -> int:
    """Where a private key starts whose last line has not come yet."""
    begins = [found.start() for found in MAY_BEGIN.finditer(data, max(0, data.rfind(b"-----END ")))]
    return begins[0] if begins else len(data)
