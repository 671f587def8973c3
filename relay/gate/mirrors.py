"""Package registries that fetch from no third party. Only package-shaped paths count, with no query."""

import re

from yarl import URL

NAME, FILE = r"[\w.-]{1,100}", r"[\w.+!%-]{1,200}"
NPM_PACKAGE = rf"(?:@{NAME}(?:/|%2[fF]))?{NAME}"
PATHS = {
    "pypi.org": rf"/simple/{NAME}/?|/pypi/{NAME}(?:/{NAME})?/json",
    "files.pythonhosted.org": rf"/packages/\w\w/\w\w/[0-9a-f]{{60}}/{FILE}",
    "registry.npmjs.org": rf"/{NPM_PACKAGE}(?:/{NAME}|/-/{FILE}\.tgz)?",
    "index.crates.io": rf"/config\.json|(?:/[\w-]{{1,2}}){{1,2}}/{NAME}",
    "static.crates.io": rf"/crates/{NAME}/{FILE}(?:/download)?",
}


def is_package(url: URL) -> bool:
    plain = url.scheme == "https" and url.port == 443 and not url.raw_query_string
    return plain and url.raw_host in PATHS and bool(re.fullmatch(PATHS[url.raw_host], url.raw_path, re.ASCII))
