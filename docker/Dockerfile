# Two images: `services` runs the relay, the vault, totp and the launcher; `sandbox` runs the agent's commands.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-venv ca-certificates \
    && rm -rf /var/lib/apt/lists/*

FROM python AS sandbox
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl git npm poppler-utils procps python3-pip \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --home-dir /workspace --shell /bin/bash agent \
    && install -d -o agent -g agent /workspace
ARG SANDBOX_PACKAGES=
RUN if [ -n "$SANDBOX_PACKAGES" ]; then \
        apt-get update \
        && apt-get install -y --no-install-recommends $(echo "$SANDBOX_PACKAGES" | tr , ' ') \
        && rm -rf /var/lib/apt/lists/*; \
    fi
COPY agent_runner /opt/relay/agent_runner
RUN chmod -R a+rX /opt/relay && python3 -m compileall -q /opt/relay
USER 1000:1000
WORKDIR /opt/relay
CMD ["python3", "-S", "-s", "-m", "agent_runner"]

FROM python AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/relay UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
ARG WITH_WHISPER=
RUN /opt/uv/bin/uv sync --frozen --no-dev ${WITH_WHISPER:+--extra whisper} --no-install-project
COPY . .
RUN /opt/uv/bin/uv sync --frozen --no-dev ${WITH_WHISPER:+--extra whisper} --no-editable && chmod -R a+rX /opt/relay

FROM python AS services
COPY --from=build /opt/relay /opt/relay
# A new volume takes its owner from the folder that it covers, so nothing needs a chown later.
# The launcher is root without capabilities, so it can write only to a folder that is root's own.
RUN useradd --uid 1000 --home-dir /tmp relay \
    && install -d -o relay -g relay -m 755 /data /data/run /data/keys \
    && cd /data \
    && install -d -o relay -g relay -m 700 vault totp keys/vault keys/totp run/relay run/vault run/totp \
    && install -d -m 755 run/launcher && install -d -m 700 launcher
ENV PATH=/opt/relay/bin:$PATH RELAY_HOME=/data
USER 1000:1000
