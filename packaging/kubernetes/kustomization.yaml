# Two replicas of `blastwall serve` on PostgreSQL, with a pod for each run. docs/kubernetes.md says how to install them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rights.yaml
  - quota.yaml
  - network.yaml
  - database.yaml
  - service.yaml
# Name the image that you have built from packaging/Dockerfile.
images:
  - name: blastwall
    newName: blastwall
    newTag: latest
