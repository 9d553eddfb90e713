apiVersion: v1
kind: Namespace
metadata:
  name: lcn-sen
  labels: {pod-security.kubernetes.io/enforce: restricted}
