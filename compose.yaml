# Each service is given only the variables and volumes listed under it. Values come from .env.
x-build: &build
  context: .
  network: ${BUILD_NETWORK:-default}

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  network_mode: none

x-service: &service
  <<: *confined
  build:
    <<: *build
    dockerfile: docker/Dockerfile
    args:
      BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
      WITH_WHISPER: ${RELAY_WHISPER_MODEL:+1}
  restart: unless-stopped
  stop_grace_period: 3s # a service ends itself within two
  tmpfs: [/tmp]
  logging:
    driver: local

# The host's own network, so that a URL with localhost in it means what it says.
# Nothing listens on a port, but webhooks and the account's API, on loopback, if they are set.
x-online: &online
  network_mode: host
  extra_hosts: ["host.docker.internal:127.0.0.1"]

x-health: &health
  interval: 15s
  timeout: 15s
  start_period: 30s

services:
  relay:
    <<: [*online, *service]
    command: [python, -m, relay]
    depends_on: [vault, totp, launcher]
    environment: &relay-environment
      RELAY_SANDBOX: docker
      TELEGRAM_BOT_TOKEN:
      TELEGRAM_API_URL:
      TZ:
      RELAY_CLAIM_SECRET:
      RELAY_ALLOWED_USERS:
      RELAY_DEFAULT_TIER:
      RELAY_REVERIFY_MINUTES:
      RELAY_PROFILE:
      RELAY_ENABLE_TEST_PROFILE:
      RELAY_APPROVE_FULL_ACCESS:
      RELAY_APPROVAL_MINUTES:
      RELAY_OBSERVER_MODEL:
      RELAY_OBSERVER_TIMEOUT_SECONDS:
      RELAY_USER_MESSAGES_PER_MINUTE:
      RELAY_TIER_MESSAGES_PER_MINUTE:
      RELAY_TOTAL_MESSAGES_PER_MINUTE:
      RELAY_MODEL:
      RELAY_TRANSCRIPTION_URL:
      RELAY_TRANSCRIPTION_MODEL:
      RELAY_WHISPER_MODEL:
      RELAY_SPEECH_URL:
      RELAY_SPEECH_MODEL:
      RELAY_SPEECH_VOICE:
      RELAY_IMAGE_URL:
      RELAY_IMAGE_MODEL:
      RELAY_EMBEDDING_MODEL:
      RELAY_EMBEDDING_URL:
      RELAY_QUIET_MINUTES:
      RELAY_REFLECTION:
      RELAY_UTILITY_MODEL:
      RELAY_FALLBACK_MODELS:
      RELAY_MODELS:
      RELAY_DAILY_DOLLARS:
      RELAY_MONTHLY_DOLLARS:
      RELAY_USER_DAILY_DOLLARS:
      RELAY_USER_MONTHLY_DOLLARS:
      RELAY_RESET_IDLE_MINUTES:
      RELAY_RESET_DAILY_AT:
      RELAY_WEBHOOK_URL:
      RELAY_WEBHOOK_PORT:
      RELAY_ACCOUNT_PORT:
      RELAY_DASHBOARD_PORT:
      RELAY_API_PORT:
      RELAY_API_REQUESTS_PER_MINUTE:
      RELAY_HEARTBEAT_MINUTES:
      RELAY_QUIET_HOURS:
      RELAY_JOB_MINUTES:
      RELAY_HOOK_PORT:
      RELAY_SOCIAL_MINUTES:
      RELAY_SOCIAL_DAILY_REPLIES:
      RELAY_SOCIAL_AUTHOR_REPLIES:
      RELAY_RUNTIME:
      RELAY_RUNTIMES:
      RELAY_HISTORY_MEGABYTES:
      RELAY_MAX_STEPS:
      RELAY_MAX_REPLY_TOKENS:
      RELAY_MAX_SANDBOXES:
      RELAY_SANDBOX_IDLE_SECONDS:
      RELAY_WORKSPACE_MEGABYTES:
      RELAY_COMMAND_TIMEOUT_SECONDS:
      RELAY_COMMAND_OUTPUT_BYTES:
    volumes:
      - relay-data:/data
      - ${AGENT_FOLDER:-./agent}:/data/agent # the dashboard edits prompts there; no sandbox gets it
      - ${BACKUP_FOLDER:-backups}:/data/backups
      - vault-sockets:/data/run/vault:ro
      - totp-sockets:/data/run/totp:ro
      - launcher-sockets:/data/run/launcher:ro
      - google-sockets:/data/run/google:ro
      - social-sockets:/data/run/social:ro
      - account-sockets:/data/run/account:ro
      - ton-sockets:/data/run/ton:ro
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, relay]

  vault:
    <<: [*online, *service]
    command: [python, -m, vault]
    environment:
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      RELAY_VAULT_KEY:
      RELAY_VAULT_MTPROTO:
      RELAY_VAULT_TON_PROXY:
    volumes:
      - vault-data:/data/vault
      - vault-key:/data/keys/vault
      - vault-sockets:/data/run/vault
      - google-sockets:/data/run/google
      - social-sockets:/data/run/social
      - account-sockets:/data/run/account
      - mtproto-sockets:/data/run/mtproto
      - ton-sockets:/data/run/ton
      - wallet-sockets:/data/run/wallet
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, vault]

  totp:
    <<: *service
    command: [python, -m, totp]
    environment:
      RELAY_TOTP_KEY:
    volumes:
      - totp-data:/data/totp
      - totp-key:/data/keys/totp
      - totp-sockets:/data/run/totp
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, totp]

  launcher:
    <<: *service
    command: [python, -m, launcher]
    user: "0:0" # the owner of the Docker socket
    depends_on:
      sandbox-image:
        condition: service_completed_successfully
    environment:
      RELAY_INSTANCE: ${COMPOSE_PROJECT_NAME}
      RELAY_SANDBOX_IMAGE: ${COMPOSE_PROJECT_NAME}-sandbox
    volumes:
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - ${DBUS_FOLDER:-/run/dbus}:/run/dbus:ro # only to restart a listed systemd unit
      - launcher-data:/data/launcher
      - launcher-sockets:/data/run/launcher
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, launcher]

  # Providers, with no network: each reaches its service through a socket of the vault's. See docs/providers.md.
  google:
    <<: *service
    profiles: [google]
    command: [python, -m, providers.google]
    volumes:
      - google-sockets:/data/run/google
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, google]

  social:
    <<: *service
    profiles: [social]
    command: [python, -m, providers.social]
    volumes:
      - social-sockets:/data/run/social
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, social]

  account:
    <<: *service
    profiles: [account]
    command: [python, -m, providers.account]
    volumes:
      - account-data:/data/account
      - account-sockets:/data/run/account
      - mtproto-sockets:/data/run/mtproto:ro # the relay does not get these: they hand out the keys
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, account]

  ton:
    <<: *service
    profiles: [ton]
    command: [python, -m, providers.ton]
    volumes:
      - ton-data:/data/ton
      - ton-sockets:/data/run/ton
      - wallet-sockets:/data/run/wallet:ro
    healthcheck:
      <<: *health
      test: [CMD, python, -m, sidecar.health, ton]

  # Never left running: `./relayctl backup` and `restore` start it for one command. See docs/backup.md.
  upkeep:
    <<: *confined
    profiles: [upkeep]
    image: ${COMPOSE_PROJECT_NAME}-relay
    pull_policy: never
    command: ["true"]
    user: "0:0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    tmpfs: [/tmp, /data/workspaces]
    logging:
      driver: none
    environment:
      <<: *relay-environment
      ANTHROPIC_API_KEY:
      ANTHROPIC_BASE_URL:
      RELAY_VAULT_KEY:
      RELAY_TOTP_KEY:
    volumes:
      - relay-data:/data
      - ${AGENT_FOLDER:-./agent}:/data/agent
      - ${BACKUP_FOLDER:-backups}:/data/backups
      - vault-data:/data/vault
      - vault-key:/data/keys/vault
      - totp-data:/data/totp
      - totp-key:/data/keys/totp
      - launcher-data:/data/launcher
      - account-data:/data/account
      - ton-data:/data/ton
      - upkeep-data:/data/upkeep

  # Builds the image that the launcher starts, and exits.
  sandbox-image:
    <<: *confined
    image: ${COMPOSE_PROJECT_NAME}-sandbox
    pull_policy: build
    build:
      <<: *build
      dockerfile: docker/sandbox.Dockerfile
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
        SANDBOX_PACKAGES: ${SANDBOX_PACKAGES:-}
        SANDBOX_RUNTIMES: ${SANDBOX_RUNTIMES:-}
    command: ["true"]

  # Web search with no key: `docker compose --profile search up -d`, then `./relayctl vault add searxng`.
  searxng:
    profiles: [search]
    image: searxng/searxng:latest
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:8793:8080"]
    logging:
      driver: local
    volumes:
      - ./docker/searxng.yml:/etc/searxng/settings.yml:ro

volumes:
  backups:
  upkeep-data:
  relay-data:
  vault-data:
  vault-key:
  vault-sockets:
  totp-data:
  totp-key:
  totp-sockets:
  launcher-data:
  launcher-sockets:
  google-sockets:
  social-sockets:
  account-data:
  account-sockets:
  mtproto-sockets:
  ton-data:
  ton-sockets:
  wallet-sockets:
