"""schemathesis against the OpenAPI file: no 5xx, and every answer as documented."""

import os
import subprocess
import unittest

from serving import CRON, ServiceTest, TOP

SCHEMATHESIS = TOP / ".cache/service/python/bin/schemathesis"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@unittest.skipUnless(SCHEMATHESIS.exists(), "run scripts/install-schemathesis")
class Schema(ServiceTest):
    def fuzz(self, server, token, run, *selection):
        (self.outside / "schemathesis.toml").write_text(f'[parameters]\n"path.id" = "{run}"\n')
        words = [SCHEMATHESIS, "run", f"http://127.0.0.1:{server.port}/openapi.json", "--checks", CHECKS, *selection]
        words += ["--header", f"Authorization: Bearer {token}", "--seed", os.environ.get("SCHEMATHESIS_SEED", "1")]
        words += ["--phases", os.environ.get("SCHEMATHESIS_PHASES", "examples,fuzzing"), "--no-shrink"]
        words += ["--max-examples", os.environ.get("SCHEMATHESIS_EXAMPLES", "10"), "--suppress-health-check", "all"]
        done = subprocess.run(words, cwd=self.outside, env=self.env, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_no_request_breaks_it(self):
        # Random commands run only with a tenant's token, which can't open the wall, a host or another runtime.
        server = self.serve(
            "--transaction", "--max-exec-seconds", "20", "--max-processes", "32", "--max-memory", "256M"
        )
        token = server.tenant("fuzz")
        run = server.post("/v1/runs", token=token)["id"]
        server.post(f"/v1/runs/{run}/exec", {"command": "echo new >file"})
        server.post(f"/v1/runs/{run}/check", CRON)
        for_operator, endings = "/tokens|/verify|/learn", "/(end|kill|session)$"
        self.fuzz(server, token, run, "--exclude-path-regex", f"{for_operator}|{endings}")
        self.fuzz(server, self.env["BLASTWALL_API_TOKEN"], run, "--include-path-regex", f"{for_operator}|{endings}")


if __name__ == "__main__":
    unittest.main()
