# shellcheck shell=bash
export BLASTWALL_RUNTIME=kubernetes BLASTWALL_IMAGE=localhost/busybox:1 KUBECONFIG=$FIXTURE/config
# A label tells this test's pods from the others'.
export BLASTWALL_KUBERNETES_POD=$OUTSIDE/../program-pod.yaml
test_label=t$(md5sum <<<"$BLASTWALL_STATE_DIR" | cut -c-16)
echo "metadata: {labels: {test: $test_label}}" >"$BLASTWALL_KUBERNETES_POD"

api() { curl -sf --noproxy '*' --cacert "$FIXTURE/ca.crt" --oauth2-bearer "$(<"$FIXTURE/admin.token")" "https://127.0.0.1:$(<"$FIXTURE/port")$1" "${@:2}"; }
machines() { api "/api/v1/pods?labelSelector=test=$test_label" | jq '.items | length'; }
