apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: policy-server
spec:
  minReplicas: 1
  maxReplicas: 2
