"""What only pods have, and what can go wrong with a cluster. Each class is one test for ctest."""

import base64
import http.client
import json
import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from cluster import FIXTURE, IMAGE, SITE, Case, create, kubectl, main, on_node, until

# Prints which of the ways out have led to the node's web server, and then what else has worked.
WAYS_OUT = f"""
    wget -qO- {SITE}; wget -qO- http://[::ffff:192.0.2.1]:8080/
    timeout 2 nslookup name.test 192.0.2.1 2>&1 | grep -q 'Connection refused' && echo datagram
    mkdir -p /tmp/site; echo own >/tmp/site/index.html; httpd -p 8000 -h /tmp/site; wget -qO- http://127.0.0.1:8000/
"""


class Wall(Case):
    def test_a_pod_is_restricted_and_closed_without_a_network_policy(self):
        with self.assertRaisesRegex(AssertionError, "violates PodSecurity"):
            kubectl("run", "plain", "--image", IMAGE, "--dry-run=server")
        self.assertEqual(kubectl("get", "networkpolicies", "-oname"), "")
        run = self.start("--max-memory", "64M")
        script = f"""exec 2>/dev/null; {WAYS_OUT}
            ls /var/run/secrets; env | grep KUBERNETES; touch /bin/x && echo wrote; kill -9 1; kill -STOP 1; kill -9 -1
            cat /proc/1/environ; grep -c -e '^CapBnd:.0*$' -e '^NoNewPrivs:.1' /proc/1/status; id -u"""
        self.assertEqual(self.output("exec", "--run", run, *self.unseen(script)), "own\n2\n1000")
        (pod,) = self.pods()
        name = pod["metadata"]["name"]
        self.assertEqual(pod["metadata"]["labels"]["blastwall/run"], run)
        self.assertEqual(pod["spec"]["containers"][0]["resources"]["limits"]["memory"], "96Mi")
        # The controls: what the agent hasn't started has the pod's network, and any host can be reached from outside.
        ways = kubectl("exec", name, "-c", "link", "--", "sh", "-c", WAYS_OUT.split("mkdir")[0] + "true")
        self.assertEqual(ways.split(), ["reached", "reached", "datagram"])
        self.assertEqual([kubectl("logs", name, "-c", one) for one in ("sandbox", "link")], ["", ""])

        # A server on all addresses is not offered to the cluster.
        self.output("exec", "--run", run, "-c", "httpd -p 8001 -h /tmp/site; wget -qO- http://127.0.0.1:8001/")
        kubectl("exec", name, "-c", "link", "--", "httpd", "-p", "8002", "-h", "/")
        for port, is_heard in ((8001, False), (8002, True)):
            asked = subprocess.run(on_node("busybox", "nc", "-w1", pod["status"]["podIP"], str(port), "-e", "true"))
            self.assertEqual(asked.returncode == 0, is_heard)

    def test_an_image_needs_no_shell_and_a_runtime_class_is_used(self):
        create("RuntimeClass", self.label, "node.k8s.io/v1", handler="second")
        self.env["BLASTWALL_KUBERNETES_RUNTIME_CLASS"] = self.label
        # Without the runtime's seccomp profile, as in gVisor, the agent makes a network namespace.
        self.patch(securityContext={"seccompProfile": {"type": "Unconfined"}, "runAsUser": 4242})
        self.assert_refused("violates PodSecurity")
        self.env |= {"KUBECONFIG": str(FIXTURE / "admin"), "BLASTWALL_KUBERNETES_NAMESPACE": "default"}
        script = f"exec 2>/dev/null; {WAYS_OUT} grep -c eth0 /proc/net/dev; grep -c '^CapEff:.0*$' /proc/self/status"
        self.assertEqual(self.output("exec", *self.unseen(script)), "own\n0\n1")
        run = self.start("--image", "localhost/bare:1")
        self.assertEqual(self.output("exec", "--run", run, "--", "/echo", "bare"), "bare")
        self.assertEqual(self.pods()[0]["spec"]["runtimeClassName"], self.label)

    def test_a_workspace_that_is_a_volume_keeps_its_mode(self):
        # The node's mount namespace has an /opt of its own, in which this runs.
        script = """mkdir -m 750 /opt/$0 && cd /opt/$0 && echo old >file && "$1" exec -c 'cat file; echo new >file'
            cat file; stat -c %a .; rm -r /opt/$0"""
        variables = self.env | {"KUBECONFIG": str(FIXTURE / "inside"), "PATH": os.environ["PATH"]}
        command = on_node("nsenter", "--pid=/proc/1/ns/pid", "sh", "-c", script, self.label, os.environ["BLASTWALL"])
        self.assertEqual(subprocess.check_output(command, env=variables, text=True).split(), ["old", "new", "750"])


class WarmPods(Case):
    def test_each_serves_one_run_and_is_replaced(self):
        self.env["BLASTWALL_KUBERNETES_WARM_PODS"] = "2"
        self.addCleanup(kubectl, "delete", "pods", f"-ltest={self.label}", "--force")

        def warm():
            pods = self.pods(",blastwall/warm")
            return len(pods) == 2 and {pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Running"}

        self.output("exec", "--", "true")
        until(lambda: len(warm() or ()) == 2)
        before, runs = warm(), [self.start() for _ in range(3)]
        with ThreadPoolExecutor() as pool:
            seen = pool.map(lambda run: self.output("exec", "--run", run, "-c", f"touch /tmp/m{run}; ls /tmp/m*"), runs)
        self.assertEqual(list(seen), [f"/tmp/m{run}" for run in runs])
        taken = {pod["metadata"]["name"] for pod in self.pods(",blastwall/run")}
        self.assertEqual((len(taken), before - taken), (3, set()))
        self.assertEqual(until(warm) & taken, set())

    def test_runs_with_different_caps_do_not_multiply_them(self):
        self.addCleanup(kubectl, "delete", "pods", f"-ltest={self.label}", "--force")
        self.env["BLASTWALL_KUBERNETES_WARM_PODS"] = "1"
        self.output("exec", "--max-memory", "100M", "--", "sleep", "1")
        (pod,) = until(lambda: self.pods(",blastwall/warm"))
        # These are never scheduled, so they cost the node nothing.
        spec = pod["spec"] | {"nodeName": None, "nodeSelector": {"pool": "none"}}
        for kind in ("second", "third"):
            create("Pod", self.label + kind, spec=spec)
            labels = (f"test={self.label}", f"blastwall/warm={kind}", "app.kubernetes.io/managed-by=blastwall")
            kubectl("label", "pod", self.label + kind, *labels)
        self.output("exec", "--max-memory", "101M", "--", "sleep", "1")
        self.assertEqual(len(self.pods()), 3)


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that leads every CONNECT to the API server."""

    def handle(self):
        self.server.asked.append(self.rfile.readline().split()[1].decode())
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(("127.0.0.1", int((FIXTURE / "port").read_text()))) as api:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (source := select.select([api, self.request], [], [])[0][0]).recv(65536):
                (api if source is self.request else self.request).sendall(data)


class Logins(Case):
    def setUp(self):
        super().setUp()
        del self.env["KUBECONFIG"]
        self.folder = self.home / ".kube"
        self.folder.mkdir()
        for name in ("ca.crt", "client.crt", "client.key"):
            shutil.copy(FIXTURE / name, self.folder)
        self.token = (FIXTURE / "config").read_text().split('"')[1]
        self.server = f"https://127.0.0.1:{(FIXTURE / 'port').read_text()}"

    def configure(self, user, **cluster):
        cluster = {"server": self.server, "certificate-authority": "ca.crt"} | cluster
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "k", "user": "u", "namespace": "blastwall-runs"}}],
            "clusters": [{"name": "k", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        }
        (self.folder / "config").write_text(json.dumps(config))

    def assert_works(self, **variables):
        self.assertIn("the cluster admits", self.output("doctor", "--runtime", "kubernetes", **variables))

    def plugin(self, script, **fields):
        (self.folder / "login").write_text("#!/bin/sh\n" + script)
        (self.folder / "login").chmod(0o700)
        return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", **fields}}

    def test_tokens_certificates_and_impersonation(self):
        (self.folder / "token").write_text(self.token + "\r\n")
        encoded = {
            f"client-{kind}-data": base64.b64encode((FIXTURE / f"client.{ending}").read_bytes()).decode()
            for kind, ending in (("certificate", "crt"), ("key", "key"))
        }
        admin = (FIXTURE / "admin.token").read_text().strip()
        for user in (
            {"tokenFile": "token"},
            {"client-certificate": "client.crt", "client-key": "client.key"},
            {"auth-provider": {"name": "oidc", "config": {"id-token": self.token}}},
            {"token": admin, "as": "system:serviceaccount:blastwall:blastwall"},
            encoded,
        ):
            self.configure(user)
            self.assert_works()
        self.assertEqual(self.output("exec", "-c", "echo ran"), "ran")
        self.configure({"token": admin, "as": "stranger"})
        self.assert_refused('User "stranger" cannot')
        self.configure({"client-certificate": "client.crt", "client-key": str(FIXTURE / "ca.key")})
        self.assert_refused("not a matching pair")
        self.configure({"token": "made-up"})
        self.assertNotIn("made-up", self.assert_refused("HTTP 401", "log in"))

    def test_a_plugin_gets_its_orders_and_is_asked_again_for_a_stale_token(self):
        script = """echo "$1 $WHO $KUBERNETES_EXEC_INFO" >>"$0.log"; [ -e "$0.once" ] && cat "$0.answer" && exit
            touch "$0.once"; echo '{"status": {"token": "stale"}}'"""
        fields = {"args": ["get"], "env": [{"name": "WHO", "value": "me"}], "provideClusterInfo": True}
        self.configure(self.plugin(script, **fields))
        (self.folder / "login.answer").write_text(json.dumps({"status": {"token": self.token}}))
        self.assertEqual(self.output("exec", "-c", "echo ran"), "ran")
        first, _ = (self.folder / "login.log").read_text().splitlines()
        self.assertEqual(json.loads(first.removeprefix("get me "))["spec"]["cluster"]["server"], self.server)
        pair = {"clientCertificateData": "client.crt", "clientKeyData": "client.key"}
        status = {field: (FIXTURE / name).read_text() for field, name in pair.items()}
        (self.folder / "login.answer").write_text(json.dumps({"status": status}))
        self.assert_works()
        self.configure(self.plugin("echo the session has expired >&2; exit 1"))
        self.assert_refused("login plugin", "the session has expired")
        self.configure(self.plugin("", command="no-such-plugin", installHint="get it from your cloud"))
        self.assert_refused("no-such-plugin", "get it from your cloud")

    def test_a_plugin_uses_nothing_that_a_sandbox_can_change(self):
        answer = f"echo '{json.dumps({'status': {'token': self.token}})}'"
        self.plugin(f'[ "$PWD:$PYTHONPATH" = /:/usr/lib ] && helper; {answer}')
        for name in ("ws/login", "ws/helper", "home/.kube/helper"):
            (self.root / name).write_text(
                f"#!/bin/sh\necho {name} >>{self.root}/ran; {answer if 'login' in name else ''}"
            )
            (self.root / name).chmod(0o700)
        self.configure({"exec": {"command": "login"}})
        self.assert_works(PATH=f"{self.ws}:{self.folder}", PYTHONPATH=f"{self.ws}/src:/usr/lib")
        # In the home, the kubeconfig and its folder are hidden from sandboxes.
        self.configure(self.plugin(answer))
        self.assertEqual(self.output("exec", "--workspace", self.home, "-c", "echo ran"), "ran")
        for plugin in (
            {"command": "helper"},
            {"command": f"{self.ws}/login"},
            {"command": "/bin/sh", "args": [f"{self.ws}/login"]},
            {"command": "/bin/sh", "args": ["-c", f"exec '{self.ws}/login'"]},
        ):
            self.configure({"exec": plugin})
            for words in (("doctor", "--runtime", "kubernetes"), ("exec", "--", "true")):
                self.assertIn("move it out of the workspace", self.cli(*words, PATH=str(self.ws))[1])
        self.assertEqual((self.root / "ran").read_text(), "home/.kube/helper\n")

    def test_files_are_merged_as_kubectl_does(self):
        (self.folder / "first").write_bytes(
            b"\xef\xbb\xbf# Mine\r\ncurrent-context: 2027\r\nusers: null\r\ncontexts:\r\n"
            b"- name: 2027\r\n  context: &own\r\n    {cluster: k, user: u, namespace: blastwall-runs}\r\n"
            b"- name: other\r\n  context: {<<: *own, namespace: default}"
        )
        self.configure({"token": self.token})
        listed = f"{self.root}/absent::../home/.kube/first:{self.folder}/config"
        self.assertEqual(self.output("exec", "-c", "echo ran", KUBECONFIG=listed, PWD="/usr"), "ran")
        self.assert_refused('namespace "default"', KUBECONFIG=listed, BLASTWALL_KUBERNETES_CONTEXT="other")
        self.assert_refused('no context "lost"', BLASTWALL_KUBERNETES_CONTEXT="lost")
        (self.folder / "config").write_text("users:\n- token: made-up\n\tname: [")
        self.assertNotIn("made-up", self.assert_refused("config: line 3"))
        (self.folder / "config").write_text("a: &a [*a]")
        self.assert_refused("nested or repeated")

    def test_the_server_is_verified_and_reached_through_a_proxy(self):
        user = {"token": self.token}
        self.configure(user, **{"certificate-authority": "client.crt"})
        self.assert_refused("not trusted", "certificate-authority")
        self.configure(user, **{"tls-server-name": "other.test"})
        self.assert_refused("hostname mismatch")
        self.configure(user, **{"certificate-authority": "", "insecure-skip-tls-verify": True})
        self.assertIn("nothing proves", self.output("doctor", "--runtime", "kubernetes"))
        proxy = self.enterContext(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel))
        proxy.asked, url = [], f"http://127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever).start()
        self.addCleanup(proxy.shutdown)
        self.configure(user, server="https://api.test", **{"proxy-url": url})
        self.assert_works()
        self.configure(user, server="https://api.test:6443")
        self.assert_works(HTTPS_PROXY=url)
        self.assertEqual(proxy.asked, ["api.test:443", "api.test:6443"])

    def test_a_sandbox_never_gets_the_kubeconfig(self):
        config = shutil.copy(FIXTURE / "config", self.ws)
        status, said = self.cli("exec", "--", "true", KUBECONFIG=config)
        self.assertEqual((status, "use --hide" in said), (125, True), said)
        self.assertEqual(self.output("exec", "--hide", config, "--", "ls", KUBECONFIG=config), "")


class Mishaps(Case):
    def config_of(self, user):
        """The administrator's, with another user's token."""
        tokens = [(FIXTURE / f"{name}.token").read_text().strip() for name in ("admin", user)]
        (self.root / user).write_text((FIXTURE / "admin").read_text().replace(*tokens))
        return str(self.root / user)

    def busy_call(self, script="touch made; echo ready; sleep 200", options=()):
        call = self.begin("exec", *options, "-c", script)
        self.assertEqual(call.stdout.readline(), "ready\n")
        return call, self.pods()[0]["metadata"]["name"]


class Refusals(Mishaps):
    def test_no_cluster(self):
        self.assert_refused("no cluster is named in", ".kube/config", KUBECONFIG="")
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            port = str(closed.getsockname()[1])
            text = (FIXTURE / "config").read_text().replace(":" + (FIXTURE / "port").read_text(), ":" + port)
            (self.root / "config").write_text(text)
            self.assert_refused(port, "Connection refused", KUBECONFIG=str(self.root / "config"))

    def test_no_rights(self):
        config = self.config_of("stranger")
        self.assert_refused('User "stranger" cannot', "rights.yaml", KUBECONFIG=config)
        status, said = self.cli("doctor", "--runtime", "kubernetes", KUBECONFIG=config)
        self.assertEqual((status, "may not create pods, get pods" in said), (1, True), said)

    def test_a_quota_and_a_namespace_that_is_missing(self):
        self.env |= {"KUBECONFIG": str(FIXTURE / "admin"), "BLASTWALL_KUBERNETES_NAMESPACE": self.label}
        self.assert_refused(f'namespaces "{self.label}" not found')
        create("Namespace", self.label)
        room = {"limits.memory": "512Mi", "limits.cpu": "4", "requests.cpu": "1", "requests.memory": "1Gi"}
        create("ResourceQuota", "small", namespace=self.label, spec={"hard": room})
        until(lambda: kubectl("get", "quota", "-n", self.label, "-ojsonpath={..used}"))
        self.assert_refused("exceeded quota: small", "limits.memory", options=["--max-memory", "1G"])
        self.output("exec", "--max-memory", "256M", "--", "true")

    def test_an_image_that_cannot_be_pulled(self):
        self.assert_refused("localhost:1/none can't be pulled", options=["--image", "localhost:1/none"])
        self.assert_refused("InvalidImageName", options=["--image", "UPPER/case:a:b"])

    def test_a_pod_that_cannot_be_scheduled(self):
        self.patch(containers=[{"name": "sandbox", "resources": {"requests": {"cpu": "900"}, "limits": {"cpu": None}}}])
        self.assert_refused("can't be scheduled", "Insufficient cpu", BLASTWALL_KUBERNETES_START_SECONDS="2")

    def test_a_runtime_class_that_is_missing(self):
        self.env["BLASTWALL_KUBERNETES_RUNTIME_CLASS"] = self.label
        self.assert_refused(f'RuntimeClass "{self.label}" not found')
        create("RuntimeClass", self.label, "node.k8s.io/v1", handler="absent")
        self.assert_refused('no runtime for "absent"', BLASTWALL_KUBERNETES_START_SECONDS="4")

    def test_a_pod_with_a_way_around_the_agent(self):
        self.patch(automountServiceAccountToken=True)
        self.assert_refused("was given a service account token")
        self.patch(shareProcessNamespace=True)
        self.assert_refused("was given shareProcessNamespace")
        self.patch(tolleration=[])
        self.assert_refused('unknown field "spec.tolleration"')

    def test_a_pod_that_the_cluster_has_changed(self):
        version = "admissionregistration.k8s.io/v1beta1"
        sandbox = "/spec/containers/0"
        changes = {
            "the volume token": [
                (
                    "/spec/volumes/-",
                    "Object.spec.volumes{name: 'token', secret: Object.spec.volumes.secret{secretName: 's'}}",
                ),
                (
                    f"{sandbox}/volumeMounts/-",
                    "Object.spec.containers.volumeMounts{name: 'token', mountPath: '/token'}",
                ),
            ],
            "another securityContext": [(f"{sandbox}/securityContext/readOnlyRootFilesystem", "false")],
            "another command": [(f"{sandbox}/command", "['sh']")],
        }
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        for number, (cause, steps) in enumerate(changes.items()):
            self.label += str(number)
            self.patch()
            patches = ", ".join(f"JSONPatch{{op: 'add', path: '{path}', value: {value}}}" for path, value in steps)
            spec = {
                "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {"test": self.label}}},
                "reinvocationPolicy": "Never",
                "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": f"[{patches}]"}}],
            }
            create("MutatingAdmissionPolicy", self.label, version, spec=spec)
            create("MutatingAdmissionPolicyBinding", self.label, version, spec={"policyName": self.label})
            until(lambda cause=cause: cause in self.cli("doctor", "--runtime", "kubernetes")[1], 30)
            self.assert_refused("was given " + cause)

    def test_an_api_that_throttles(self):
        version = "flowcontrol.apiserver.k8s.io/v1"
        none = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
        create("PriorityLevelConfiguration", self.label, version, spec={"type": "Limited", "limited": none})
        everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}
        rule = {"subjects": [{"kind": "User", "user": {"name": "throttled"}}], "resourceRules": [everything]}
        spec = {"priorityLevelConfiguration": {"name": self.label}, "matchingPrecedence": 50, "rules": [rule]}
        create("FlowSchema", self.label, version, spec=spec)
        self.addCleanup(kubectl, "delete", "flowschema", self.label)
        kubectl("wait", "flowschema/" + self.label, "--for=condition=Dangling=False")
        kubectl("create", "rolebinding", self.label, "--role=blastwall", "--user=throttled")
        # Such a level serves one request at a time, and this one never sends its body.
        port, token = int((FIXTURE / "port").read_text()), (FIXTURE / "throttled.token").read_text().strip()
        slow = http.client.HTTPSConnection(
            "127.0.0.1", port, context=ssl.create_default_context(cafile=FIXTURE / "ca.crt")
        )
        headers = {"Authorization": "Bearer " + token, "Content-Length": "9", "Expect": "100-continue"}
        slow.request("POST", "/api/v1/namespaces/blastwall-runs/configmaps", headers=headers)
        self.assertIn(b"100 Continue", slow.sock.recv(100))
        self.env["KUBECONFIG"] = self.config_of("throttled")
        self.assert_refused("HTTP 429", "is throttling")
        # One that is throttled only for a moment goes on.
        threading.Timer(1, slow.close).start()
        self.assertEqual(self.output("exec", "-c", "echo ran"), "ran")


class Losses(Mishaps):
    def test_a_pod_that_is_evicted_or_deleted(self):
        run = self.start()
        call, name = self.busy_call(options=["--run", run])
        eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}})
        kubectl("create", "--raw", f"/api/v1/namespaces/blastwall-runs/pods/{name}/eviction", "-f-", given=eviction)
        self.assert_failed(call, "evicted", name)
        call, name = self.busy_call(options=["--run", run])
        kubectl("delete", "pod", name, "--force")
        self.assert_failed(call, "deleted", name)
        self.assertEqual(self.pods(), [])
        # A loss between two calls is told to the next one, once.
        self.assertEqual(self.output("exec", "--run", run, "--", "true"), "")
        kubectl("delete", "pod", self.pods()[0]["metadata"]["name"])
        self.assertRegex(self.output("exec", "--run", run, "--", "true"), "it was deleted.*This call gets a new one")
        self.assertEqual(self.output("exec", "--run", run, "--", "true"), "")

    def test_a_pod_that_the_kubelet_evicts(self):
        self.patch(volumes=[{"name": "files-3", "emptyDir": {"sizeLimit": "1Mi"}}])
        call, name = self.busy_call("touch made; head -c 3000000 /dev/zero >/tmp/large; echo ready; sleep 200")
        self.assert_failed(call, name, "it was evicted", 'exceeds the limit "1Mi"')

    def test_the_kernels_kill_counts_as_the_memory_cap(self):
        # The agent's watchdog doesn't see files in memory, so this reaches the container's limit.
        job = self.unseen("head -c 60000000 /dev/zero >/dev/shm/a; head -c 20000000 /dev/zero | tail -c 20000000 | wc")
        status, said = self.cli("exec", "--max-memory", "24M", *job)
        self.assertEqual((status, "memory" in said), (126, True), said)

    def test_a_pod_ends_by_itself_when_its_keeper_falls_silent(self):
        call, _ = self.busy_call(options=["--max-exec-seconds", "10"])
        with open(f"/proc/{call.pid}/task/{call.pid}/children") as children:
            keeper = children.read().strip()
        subprocess.run(["kill", "-STOP", str(call.pid), keeper], check=True)
        try:
            until(lambda: self.pods()[0]["status"]["phase"] == "Succeeded")
        finally:
            subprocess.run(["kill", "-CONT", str(call.pid), keeper], check=True)
        call.communicate()
        self.assertEqual((self.pods(), list(self.ws.iterdir())), ([], []))


class Restart(Mishaps):
    def test_an_api_that_restarts(self):
        run = self.start()
        call, name = self.busy_call(options=["--run", run])
        # This one's pod is held back until the server has returned.
        self.patch(schedulingGates=[{"name": "test"}])
        starting = self.begin("exec", "-c", "echo started")
        (held,) = until(lambda: [pod["metadata"]["name"] for pod in self.pods() if pod["metadata"]["name"] != name])
        self.patch()
        server = (FIXTURE / "api.pid").read_text().strip()
        subprocess.run(on_node("nsenter", "--pid=/proc/1/ns/pid", "kill", "-KILL", server), check=True)
        self.assert_failed(call, name, "the connection to it broke", "no answer from the API server")
        until(
            lambda: not subprocess.run(
                [FIXTURE / "kubectl", "get", "--raw=/readyz"], env=self.env, capture_output=True
            ).returncode
        )
        kubectl("patch", "pod", held, "--type=merge", '-p{"spec": {"schedulingGates": null}}')
        self.assertEqual(starting.communicate()[0].splitlines()[-1], "started")
        until(lambda: not self.pods())
        self.assertEqual(self.output("exec", "--run", run, "-c", "echo again"), "again")


if __name__ == "__main__":
    main()
