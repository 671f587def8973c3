# Hermes answers every chat: docker compose -f compose.yaml -f compose.hermes.yaml up --build
# It runs in the sandbox, so this adds no service, network, volume or secret. See docs/hermes.md.
services:
  relay:
    environment:
      RELAY_RUNTIME: hermes

  sandbox-image:
    build:
      args:
        SANDBOX_RUNTIMES: hermes,${SANDBOX_RUNTIMES:-}
