# It needs an image that the cluster can pull, and the Secret `lcn-sen`: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: lcn-sen

labels:
  - pairs: {app.kubernetes.io/name: lcn-sen}
    includeSelectors: true

resources:
  - namespace.yaml
  - redis.yaml
  - store.yaml
  - lcn.yaml
  - sen.yaml
  - environment.yaml
  - orchestrator.yaml
  - dashboard.yaml

patches:
  - path: every-service.yaml
    target: {kind: Deployment}

configMapGenerator:
  - name: settings
    literals:
      - LCN_SEN_HOST=0.0.0.0
      - LCN_SEN_ORCHESTRATOR_ADDRESS=orchestrator:50050
      - LCN_SEN_LCN_ADDRESS=lcn:50051
      - LCN_SEN_SEN_ADDRESS=sen:50052
      - LCN_SEN_ENVIRONMENT_ADDRESS=environment:50053
      - LCN_SEN_STORE_ADDRESS=store:50054
