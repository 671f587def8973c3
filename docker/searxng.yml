use_default_settings: true
server:
  # It signs image-proxy links and nothing else that is used here. The port is open to this host alone.
  secret_key: relayctl-loopback-only
  limiter: false
  image_proxy: false
search:
  formats: [json]
