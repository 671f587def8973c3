"""Every log line is redacted, whichever library wrote it, tracebacks included."""

import logging
from collections import deque

from .redactor import Redactor

RECENT = deque[str](maxlen=500)  # for the dashboard
LONGEST_KEPT = 4000


class RedactingFormatter(logging.Formatter):
    def __init__(self, inner: logging.Formatter, redactor: Redactor) -> None:
        super().__init__()
        self._inner, self._redactor = inner, redactor

    def format(self, record: logging.LogRecord) -> str:
        line = self._redactor.redact(self._inner.format(record))
        if not hasattr(record, "host_only"):  # such as the claim code, which a reader of logs must not get
            RECENT.append(line[:LONGEST_KEPT])
        return line


def redact_logs(redactor: Redactor) -> None:
    for handler in logging.getLogger().handlers:
        handler.setFormatter(RedactingFormatter(handler.formatter or logging.Formatter(), redactor))
