"""Every command, so that the help and a mistyped name need import none of them.

A command NAME is a module `relay/cli/NAME.py` with a function or a Typer app NAME. A test holds the two in step.
"""

ABOUT = "A self-hosted AI agent for Telegram that you can hand your keys."
GROUPS = {
    "Start": {
        "demo": "Try it in the terminal, with no token and no key",
        "run": "Run the relay in the foreground",
        "setup": "Set up a new installation in the terminal",
        "claim": "Print a new code that makes its sender the admin",
        "config": "Show, change and check the settings",
        "completion": "Print Tab completion for bash, zsh or fish",
    },
    "Every day": {
        "dashboard": "Turn the dashboard on, and print a link that signs you in",
        "people": "Invite, link and ban people, and set their tiers",
        "send": "Send text or a file to Telegram",
        "cron": "Reminders and scheduled tasks",
        "memory": "Read, search and edit what the agent remembers",
        "usage": "Show the tokens and money that were spent",
    },
    "What the agent may reach": {
        "vault": "Keep credentials that the agent can use but never read",
        "network": "Let it reach services on your own network",
        "folders": "Give a FULL_ACCESS person a folder of the host",
        "restartable": "Containers and systemd units that it may restart",
        "providers": "Connect Google, social networks and other services",
        "account": "Your own Telegram account: log in, read, send and manage",
        "ton": "A TON wallet that spends only with your code",
    },
    "Extend": {
        "skills": "Add, scan and approve skills",
        "mcp": "Give the agent the tools of MCP servers",
        "plugin": "Write, add and remove plugins",
        "runtimes": "Install Claude Code, Codex and Hermes, and keep their logins",
        "hermes": "Check Hermes, live",
    },
    "Keep it safe and running": {
        "doctor": "Check the settings, the token, the key and the sandbox",
        "verify": "Play a hostile model against this install",
        "audit": "Search and verify the record of verdicts and approvals",
        "auth": "Set up or remove a person's authenticator",
        "api": "Turn the management API on, and keep its keys",
        "manage": "Run any operation of the dashboard and the API",
        "service": "Run the relay under systemd, from boot",
        "backup": "Write all state to one encrypted file, now or on a schedule",
        "restore": "Bring back all state from a backup",
        "upgrade": "Back up, install a newer release, and go back if it fails",
        "rollback": "Go back to the code and the data from before the last upgrade",
        "resume": "Lift an emergency /shutdown",
    },
}
COMMANDS = {name: line for group in GROUPS.values() for name, line in group.items()}


def overview() -> str:
    lines = ["Usage: relayctl COMMAND [ARGS]...", "", ABOUT]
    for title, group in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<13}{line}" for name, line in group.items())]
    return "\n".join([*lines, "", "`relayctl COMMAND --help` says more. `relayctl --version` prints the version."])
