# The image in which the agent's commands run. It has a file of its own, because Docker's classic builder
# builds every stage that stands before the one that it is asked for.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-venv ca-certificates \
    && rm -rf /var/lib/apt/lists/*

FROM python AS source
COPY agent_runner /opt/relay/agent_runner
RUN python3 -m compileall -q /opt/relay && chmod -R a+rX /opt/relay

FROM python
WORKDIR /opt/relay
CMD ["python3", "-S", "-s", "-m", "agent_runner"]
ARG SANDBOX_PACKAGES=
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl git npm poppler-utils procps python3-pip \
        $(echo "$SANDBOX_PACKAGES" | tr , ' ') \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /workspace --shell /bin/bash agent \
    && install -d -o agent -g agent /workspace
COPY relay/installing/pins /opt/pins
ARG SANDBOX_RUNTIMES=
RUN for name in $(echo "$SANDBOX_RUNTIMES" | tr ', ' '\n\n' | sort -u); do \
        [ -f "/opt/pins/$name.txt" ] || { echo "SANDBOX_RUNTIMES takes claude, codex and hermes, not $name."; exit 1; }; \
        pip install --no-cache-dir --no-deps --require-hashes --only-binary :all: \
            --target "/opt/runtimes/$name" --requirement "/opt/pins/$name.txt" || exit 1; \
    done
USER 1000:1000
COPY --from=source /opt/relay /opt/relay
