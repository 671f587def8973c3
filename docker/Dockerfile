# The image of the relay, the vault, totp, the launcher and the providers.
# The source comes last, in one step, so that a change to it rebuilds one small layer.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-venv ca-certificates \
    && rm -rf /var/lib/apt/lists/*

FROM python AS source
COPY . /source
RUN python3 -m compileall -q /source && chmod -R a+rX /source

FROM python
ENV PATH=/opt/relay/bin:$PATH RELAY_HOME=/data
ARG WITH_WHISPER=
COPY pyproject.toml uv.lock /source/
# A new volume takes its owner from the folder that it covers, so nothing needs a chown later.
# The launcher is root without capabilities, so it can write only to a folder that is root's own.
RUN useradd --uid 1000 --home-dir /tmp relay \
    && install -d -o relay -g relay -m 755 /data /data/run /data/keys \
    && cd /data \
    && install -d -o relay -g relay -m 700 vault totp keys/vault keys/totp run/relay \
        run/vault run/totp run/google run/social account run/account run/mtproto ton run/ton run/wallet \
    && install -d -m 755 run/launcher && install -d -m 700 launcher \
    && python3 -m venv /tmp/uv && /tmp/uv/bin/pip install --no-cache-dir uv \
    && cd /source && touch README.md LICENSE \
    && UV_PROJECT_ENVIRONMENT=/opt/relay /tmp/uv/bin/uv sync --frozen --no-dev --no-cache --no-python-downloads \
        ${WITH_WHISPER:+--extra whisper} \
    && rm -rf /tmp/uv \
    && cd /opt/relay/lib/python3*/site-packages && echo /source > relayctl.pth
USER 1000:1000
COPY --from=source /source /source
