"""The service as packaging/kubernetes installs it, with this build as its image and PostgreSQL beside the node."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import FIXTURE, IMAGE, TOP, Case, create, kubectl, main, on_node, until

TOKEN = "made-up-operator-token"
CHART = TOP / "packaging/kubernetes"
CTR = (FIXTURE / "tools/usr/bin/ctr", "--namespace", "k8s.io")


def pods_of(selector):
    return json.loads(kubectl("get", "pods", "-A", "-ojson", "-l", selector))["items"]


class Replica:
    def __init__(self, name):
        for state in ("create", "condition=Ready"):
            kubectl("wait", "-nblastwall", "--for", state, "pod/" + name, "--timeout=120s")
        self.status = json.loads(kubectl("get", "-nblastwall", "pod", name, "-ojson"))["status"]

    def ask(self, path, body=None):
        headers = {"Authorization": "Bearer " + TOKEN, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://{self.status['podIP']}:8470/v1/{path}", data, headers)
        try:
            return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=200))
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read()) from None

    def exec(self, run, command):
        return self.ask(f"runs/{run}/exec", {"command": command})

    def crash(self):
        container = self.status["containerStatuses"][0]["containerID"].split("/")[-1]
        subprocess.run(on_node(*CTR, "tasks", "kill", "--all", "--signal", "KILL", container), check=True)


class Fleet(Case):
    def import_image(self):
        root = self.root / "image"
        root.mkdir()
        subprocess.run(["strip", "-o", root / "blastwall", os.environ["BLASTWALL"]], check=True)
        known = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
        loaded = [re.search(rf"=> (\S+/{name})", known)[1] for name in ("libpq.so.5", "libssl.so.3")]
        needed = subprocess.check_output(["ldd", root / "blastwall", *loaded], text=True)
        for library in {*loaded, *re.findall(r"(/\S+) \(0x", needed)}:
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
        config = json.dumps({"Entrypoint": ["/blastwall"], "Env": ["HOME=/home/blastwall"]})
        packer = [sys.executable, "-B", Path(__file__).with_name("image.py"), root, "localhost/blastwall:1", config]
        subprocess.run(on_node(*CTR, "images", "import", "-"), input=subprocess.check_output(packer), check=True)

    def start_database(self):
        self.root.chmod(0o711)
        (self.root / "hba").write_text("host all all 192.0.2.0/24 scram-sha-256\n")
        settings = ["listen_addresses=192.0.2.1", f"hba_file={self.root}/hba", "fsync=off"]
        server = subprocess.Popen([TOP / "tests/store/postgres-server", self.root / "database", *settings])
        self.addCleanup(server.wait)
        self.addCleanup(server.send_signal, 3)
        until((self.root / "database/.s.PGSQL.15432").exists)

    def install(self):
        for name, mode in (("work", "ReadWriteMany"), ("first", "ReadWriteOnce"), ("second", "ReadWriteOnce")):
            (self.root / name).mkdir()
            os.chown(self.root / name, 1000, 1000)
            volume = {"accessModes": [mode], "capacity": {"storage": "100Gi"}}
            create("PersistentVolume", name, spec=volume | {"hostPath": {"path": str(self.root / name)}})
        secrets = {"api-token": TOKEN, "database-password": "made-up-password"}
        create("Secret", "blastwall", namespace="blastwall", stringData=secrets)
        variables = {
            "BLASTWALL_IMAGE": IMAGE,
            "BLASTWALL_DATABASE_URL": "postgresql://blastwall@192.0.2.1:15432/postgres",
        }
        container = {"name": "blastwall", "env": [{"name": name, "value": text} for name, text in variables.items()]}
        patch = {
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": {"name": "blastwall", "namespace": "blastwall"},
        }
        overlay = {
            "resources": [os.path.relpath(CHART, self.ws)],
            "images": [{"name": "blastwall", "newName": "localhost/blastwall", "newTag": "1"}],
            "replicas": [{"name": "database", "count": 0}],
            "patches": [{"patch": json.dumps(patch | {"spec": {"template": {"spec": {"containers": [container]}}}})}],
        }
        (self.ws / "kustomization.yaml").write_text(json.dumps(overlay))
        self.addCleanup(kubectl, "delete", "networkpolicies,resourcequotas", "--all")
        self.addCleanup(kubectl, "delete", "pods", "--all", "--force")
        self.addCleanup(kubectl, "delete", "-nblastwall", "statefulsets,pods", "--all")
        kubectl("apply", "--kustomize", self.ws)

    def test_two_replicas_share_thirty_pods_and_one_dies(self):
        # The namespace warns of a workload that is not restricted.
        kubectl("apply", "--kustomize", CHART, "--dry-run=server", "--validate=strict", "--warnings-as-errors")
        self.import_image()
        self.start_database()
        self.install()
        first, second = replicas = [Replica(f"blastwall-{number}") for number in range(2)]
        until(lambda: len(pods_of("blastwall/warm")) == 4)

        def begin(number):
            run = replicas[number % 2].ask("runs", {"tenant": "t", "max_tool_calls": 3})["id"]
            answer = replicas[number % 2].exec(run, f"echo {number} >file{number}; sleep 999 >/dev/null 2>&1 &")
            self.assertEqual(answer["exit_code"], 0, answer)
            return run

        def runs_with_pods():
            return sorted(pod["metadata"]["labels"]["blastwall/run"] for pod in pods_of("blastwall/run"))

        with ThreadPoolExecutor(30) as pool:
            runs = list(pool.map(begin, range(30)))
        self.assertEqual(runs_with_pods(), sorted(runs))
        self.assertEqual(len(list((self.root / "work").glob("file*"))), 30)

        # A cap counts the calls of both, and a kill through one ends the other's pod.
        self.assertEqual(first.exec(runs[0], "cat file0")["stdout"], "0\n")
        second.ask(f"runs/{runs[0]}/check", {"tool": "bash", "args": {"command": "ls"}})
        for replica in replicas:
            self.assertEqual(replica.exec(runs[0], "true")["decision"]["rule"], "cap.tool_calls")
        second.ask(f"runs/{runs[2]}/kill", {})
        first.ask(f"runs/{runs[3]}/kill", {})
        until(lambda: not {runs[2], runs[3]} & set(runs_with_pods()))
        self.assertEqual(first.exec(runs[2], "true")["decision"]["rule"], "run.killed")

        first.crash()
        survivors = [runs[1], *runs[5::2]]
        until(lambda: runs_with_pods() == sorted(survivors))
        for run in runs[4::2]:
            record = second.ask(f"runs/{run}")
            self.assertEqual(record["status"], "killed_sandbox")
            self.assertIn("the replica blastwall-0, which died", record["kill_reason"])
        self.assertEqual(second.exec(runs[1], "pidof sleep | wc -w")["stdout"], "1\n")

        # A replica that is stopped in order takes its pods with it, and their runs go on elsewhere.
        kubectl("delete", "-nblastwall", "pod", "blastwall-1")
        self.assertEqual(runs_with_pods(), [])
        first = Replica("blastwall-0")
        self.assertEqual(first.exec(runs[5], "cat file5")["stdout"], "5\n")
        first.ask(f"runs/{runs[5]}/end", {})
        self.assertEqual(runs_with_pods(), [])


if __name__ == "__main__":
    if (FIXTURE / "pid").exists() and not os.environ.get("IS_IN_THE_NODES_NETWORK"):
        command = ["nsenter", "--target", (FIXTURE / "pid").read_text().strip(), "--net", sys.executable, "-B"]
        os.execvpe("nsenter", [*command, *sys.argv], os.environ | {"IS_IN_THE_NODES_NETWORK": "1"})
    main()
