"""Common services: where the secret goes, and which writes are grave. A DELETE always is."""

from typing import Any

from sidecar import providers

from .credential import Kind

# GitHub serves a repository under its name and under its id.
REPOSITORY_ACCESS = ("", "/transfer", "/collaborators/**", "/invitations/**", "/keys/**", "/hooks/**", "/rulesets/**")
GITHUB_GRAVE = [
    *(root + rest for root in ("/repos/*/*", "/repositories/*") for rest in REPOSITORY_ACCESS),
    *("/**/protection/**", "/**/secrets/**", "/user/keys/**", "/user/emails/**", "/orgs/**", "/organizations/**"),
    *("/teams/**", "/graphql"),  # one GraphQL route can do all of the above
]
# Locks, alarms and doors, and the general-purpose routes that can reach them.
HOME_DOMAINS = (
    "lock",
    "alarm_control_panel",
    "cover",
    "valve",
    "homeassistant",
    "hassio",
    "shell_command",
    "conversation",
)
HOME_GRAVE = [
    *(f"/api/services/{domain}/*" for domain in HOME_DOMAINS),
    *("/api/services/scene/apply", "/api/services/scene/create", "/api/conversation/**", "/api/intent/**"),
    *("/api/config/**", "/api/hassio/**", "/api/events/**", "/api/mcp/**", "/mcp_server/**", "/auth/**"),
]


def _model_provider(provider: providers.Provider) -> dict[str, Any]:
    if provider.upstream:
        return {"host": provider.host, "kind": Kind.NONE, "upstream": provider.upstream}
    if provider.format == "messages":
        return {"host": provider.host, "kind": Kind.API_KEY, "label": "x-api-key"}
    return {"host": provider.host, "kind": Kind.BEARER}


PRESETS: dict[str, list[dict[str, Any]]] = {
    **{name: [_model_provider(provider)] for name, provider in providers.PROVIDERS.items()},
    "brave": [{"host": "api.search.brave.com", "kind": Kind.API_KEY, "label": "X-Subscription-Token"}],
    "github": [
        {"host": "api.github.com", "kind": Kind.BEARER, "grave": GITHUB_GRAVE},
        {"host": "github.com", "kind": Kind.BASIC, "label": "x-access-token"},
    ],
    "homeassistant": [
        {
            "host": "homeassistant",
            "kind": Kind.BEARER,
            "grave": HOME_GRAVE,
            "upstream": "http://homeassistant.local:8123",
        }
    ],
    "searxng": [{"host": "searxng", "kind": Kind.NONE, "upstream": "http://127.0.0.1:8793"}],
    "tavily": [{"host": "api.tavily.com", "kind": Kind.BEARER}],
}


def matching(name: str) -> list[dict[str, Any]]:
    """A preset by its name, or by its host, so that its grave calls hold however it is added."""
    providers.find(name)  # refuses those that no key can serve
    return PRESETS.get(name) or [each for preset in PRESETS.values() for each in preset if each["host"] == name]
