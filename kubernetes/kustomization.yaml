# The whole stack: `kubectl apply -k kubernetes`. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [sandboxes.yaml, stack.yaml]

# Add any of providers/google, providers/social, providers/account and providers/ton.
components: []

images:
  - name: relayctl
    newName: localhost/relayctl # where you pushed it
    newTag: "1"

configMapGenerator:
  - name: launcher
    namespace: relayctl
    literals:
      - RELAY_SANDBOX_IMAGE=localhost/relayctl-sandbox:1
      - RELAY_SANDBOX_NAMESPACE=relayctl-sandboxes
      - RELAY_SANDBOX_RUNTIME_CLASS=
      - RELAY_SANDBOX_STORAGE_CLASS=
      - RELAY_SANDBOX_VOLUME_SIZE=1Gi
