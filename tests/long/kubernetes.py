"""A real cluster of one node, with the manifests applied and this checkout's source in the images."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
SANDBOXES = "--namespace=relayctl-sandboxes"
PACKAGES = ("agent_runner", "launcher", "providers", "relay", "sidecar", "totp", "vault")


def run(*command, given=None, check=True):
    done = subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert not (check and done.returncode), done.stdout
    return done.stdout.strip()


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return found


def save_images(archive):
    """Lays today's source over the images that the Compose tests built, or builds them."""
    with contextlib.ExitStack() as tidy:

        def derive(name, base, source_at="", packages=(), command=("true",)):
            container = run("docker", "create", base, *command)
            tidy.callback(run, "docker", "rm", container)
            for each in packages:
                run("docker", "cp", ROOT / each, f"{container}:{source_at}")
            run("docker", "commit", container, name)
            tidy.callback(run, "docker", "rmi", "--no-prune", name)
            return name

        for image, file in (("relayctl-test-relay", "Dockerfile"), ("relayctl-test-sandbox", "sandbox.Dockerfile")):
            if not run("docker", "images", "--quiet", image):
                options = ["--network=host", "--build-arg=BASE_IMAGE", f"--file={ROOT}/docker/{file}"]
                run("docker", "build", *options, f"--tag={image}", ROOT)
        names = (
            derive("localhost/relayctl:1", "relayctl-test-relay", "/source", PACKAGES),
            derive("localhost/relayctl-sandbox:1", "relayctl-test-sandbox", "/opt/relay", PACKAGES[:1]),
            derive("localhost/relayctl-pause:test", "relayctl-test-sandbox", command=("sleep", "infinity")),
        )
        run("docker", "save", "--output", archive, *names)


class Cluster:
    def __init__(self, folder, pid):
        self.folder, self.pid = folder, pid
        self.within = ["nsenter", f"--target={pid}", "--net", "env", f"KUBECONFIG={folder}/kubeconfig"]
        self.within += [f"KUBECACHEDIR={folder}/cache"]

    def kubectl(self, *words, **options):
        return run(*self.within, "kubectl", "--namespace=relayctl", *words, **options)

    def relayctl(self, *words):
        return run(*self.within, "RELAYCTL_KUBERNETES=relayctl", ROOT / "relayctl", *words, given="", check=False)

    def add_volumes(self, count):
        """In place of a provisioner."""
        volumes = []
        for _ in range(count):
            number = len(list(self.folder.glob("volumes/*")))
            (path := self.folder / f"volumes/{number}").mkdir()
            spec = {"capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": str(path)}}
            node = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [node]}}
            volumes.append(
                {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"v{number}"}, "spec": spec}
            )
        self.kubectl("create", "--filename=-", given=yaml.dump_all(volumes))

    def install(self):
        manifests = shutil.copytree(ROOT / "kubernetes", self.folder / "manifests")
        chosen = yaml.safe_load((manifests / "kustomization.yaml").read_text())
        chosen["components"] = [f"providers/{each}" for each in os.listdir(manifests / "providers")]  # noqa: PTH208
        (manifests / "kustomization.yaml").write_text(yaml.dump(chosen))
        run(*self.within, "kubectl", "apply", "--server-side", "--warnings-as-errors", "--kustomize", manifests)

    def stack(self):
        pods = json.loads(self.kubectl("get", "pods", "--output=json"))["items"]
        return pods[0]["status"] if pods else {}

    def deny(self, *addresses):
        """Does what a network plugin would for the deny-all policy, or for some addresses of it, or for none."""
        rule = f"ip saddr 10.98.0.0/24 ip saddr != {self.stack()['podIP']} ip daddr {{ {', '.join(addresses)} }} drop;"
        chain = f"chain input {{ type filter hook input priority 0; {rule if addresses else ''} }}"
        run(*self.within, "nft", "--file", "-", given=f"table ip p\ndelete table ip p\ntable ip p {{\n{chain}\n}}\n")


@contextlib.contextmanager
def started(folder):
    save_images(folder / "images.tar")
    with subprocess.Popen([Path(__file__).with_name("cluster"), folder]) as process:
        try:
            until(lambda: (folder / "ready").exists() or process.poll() is not None, 600)
            yield Cluster(folder, run("pgrep", "--parent", str(process.pid)))
        finally:
            process.terminate()
            process.wait()
