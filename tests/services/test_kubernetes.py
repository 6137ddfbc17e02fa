"""The DaemonSet against a real API server. There is no kubelet, so no pod runs."""

import json

import pytest

from harness import JOULEMARK, ROOT

from .sandbox import eventually, require, sandbox

MANIFEST = (ROOT / "deploy/kubernetes/daemonset.yml").read_text()
API_SERVER = """kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certs --bind-address=127.0.0.1
    --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-account-key-file=account.key
    --service-account-signing-key-file=account.key --service-account-issuer=test --token-auth-file=tokens.csv
    --allow-privileged"""
KUBECTL = "kubectl -s https://127.0.0.1:6443 --certificate-authority certs/apiserver.crt --token test"


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    require("etcd", "kube-apiserver", "kubectl", "openssl")
    with sandbox(tmp_path_factory.mktemp("kubernetes")) as box:

        def call(*words, **options):
            return box.run(*KUBECTL.split(), *words, **options)

        box.run("openssl", "genrsa", "-out", "account.key", 2048)
        (box.folder / "tokens.csv").write_text("test,admin,1,system:masters\n")
        box.start("etcd", "etcd", "--unsafe-no-fsync")
        box.start("apiserver", *API_SERVER.split())
        eventually(lambda: call("get", "--raw", "/readyz", check=False).returncode == 0)
        call("apply", "--warnings-as-errors", "-f", "-", input=MANIFEST)
        yield call


def test_the_daemonset_is_stored_and_its_pod_is_admitted(kubectl):
    stored = json.loads(
        kubectl("-n", "joulemark", "get", "daemonset", "joulemark-agent", "-o", "json").stdout
    )
    spec = stored["spec"]["template"]["spec"]
    assert spec["hostPID"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": spec}
    kubectl("-n", "joulemark", "create", "serviceaccount", "default")
    kubectl("-n", "joulemark", "create", "--dry-run=server", "-f", "-", input=json.dumps(pod))


@pytest.mark.parametrize(("right", "wrong"), [("hostPID", "hostPid"), ("{name: sys,", "{name: sis,")])
def test_a_misspelt_one_is_refused(kubectl, right, wrong):
    done = kubectl("apply", "--dry-run=server", "-f", "-", input=MANIFEST.replace(right, wrong), check=False)
    assert done.returncode != 0
    assert wrong.split()[-1].strip(",") in done.stderr


def test_the_agent_starts_with_the_pods_arguments(kubectl, h100, tmp_path):
    stored = json.loads(
        kubectl("create", "--dry-run=client", "-o", "json", "-f", "-", input=MANIFEST.split("---")[1]).stdout
    )
    (container,) = stored["spec"]["template"]["spec"]["containers"]
    (secret,) = (variable["name"] for variable in container["env"] if "valueFrom" in variable)
    with sandbox(tmp_path) as box:
        agent = box.start("agent", JOULEMARK, *container["args"], env=h100.variables | {secret: "0f" * 24})
        log = tmp_path / "agent.log"
        eventually(lambda: "listens on" in log.read_text() or agent.poll() is not None)
        assert f"0.0.0.0:{container['ports'][0]['containerPort']}" in log.read_text()
