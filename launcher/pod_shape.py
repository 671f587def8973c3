"""The one shape of pod that the launcher will start."""

from dataclasses import dataclass
from typing import Any

from agent_runner.environment import MOST_MEMORY, SHELF, SHELF_PREFIX, WORKSPACE
from sidecar.tiers import Tier

from .containers import LABEL, Order

PROGRAM = ["python3", "-S", "-s", "-m", "agent_runner.pod"]
# The second container's first process only waits to be told that the link has ended, so that the pod ends too.
WAIT, LINK = ["sh", "-c", "trap exit TERM; sleep infinity & wait"], ["sh", "-c", '"$@"; kill 1', "link", *PROGRAM]


@dataclass(frozen=True)
class Shape:
    image: str
    runtime_class: str = ""
    storage_class: str = ""
    volume_size: str = "1Gi"

    def claim(self, workspace: str) -> dict[str, Any]:
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": self.volume_size}}}
        return {"metadata": {"name": workspace}, "spec": spec | {"storageClassName": self.storage_class or None}}

    def pod(self, order: Order) -> dict[str, Any]:
        labels = {LABEL: order.workspace.removeprefix(SHELF_PREFIX)}
        mounts = [
            {"name": "tmp", "mountPath": "/tmp"},
            {"name": "workspace", "mountPath": WORKSPACE, "readOnly": order.tier == Tier.READ_ONLY},
            {"name": "shelf", "mountPath": SHELF, "readOnly": True},
        ]
        volumes = [{"name": "tmp", "emptyDir": {"medium": "Memory", "sizeLimit": "256Mi"}}] + [
            {"name": name, "persistentVolumeClaim": {"claimName": claim}} for name, claim in claims(order).items()
        ]
        # The pod that fills a shelf and the one that reads it share a volume, which only one node can hold.
        together = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
        spec = {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "runtimeClassName": self.runtime_class or None,
            "hostname": "sandbox",
            "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["relay"]}],
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [together]}},
            "securityContext": {
                "runAsNonRoot": True,
                **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), 1000),
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [
                self._container("sandbox", PROGRAM, MOST_MEMORY * 3 // 2) | {"volumeMounts": mounts[: len(volumes)]},
                self._container("link", WAIT, 128 << 20),
            ],
            "volumes": volumes,
        }
        return {"metadata": {"name": order.workspace, "labels": labels}, "spec": spec}

    def _container(self, name: str, command: list[str], memory: int) -> dict[str, Any]:
        return {
            "name": name,
            "image": self.image,
            "command": command,
            # This file lies on the node and is open to all, so it goes in a folder that only root can enter.
            "terminationMessagePath": "/root/ended",
            "resources": {
                "requests": {"cpu": "25m", "memory": str(memory // 8)},
                "limits": {"cpu": "1", "memory": str(memory)},
            },
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
        }


def claims(order: Order) -> dict[str, str]:
    shelf = {} if order.workspace.startswith(SHELF_PREFIX) else {"shelf": SHELF_PREFIX + order.workspace}
    return {"workspace": order.workspace, **shelf}
