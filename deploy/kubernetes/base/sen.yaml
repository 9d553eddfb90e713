apiVersion: apps/v1
kind: Deployment
metadata:
  name: sen
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: sen}
  template:
    metadata:
      labels: {app.kubernetes.io/component: sen}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "50152"}
    spec:
      containers:
        - name: service
          args: [serve, sen]
          ports:
            - {name: grpc, containerPort: 50052}
            - {name: metrics, containerPort: 50152}
          startupProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, sen, --liveness]}
          readinessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, sen]}
          livenessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, sen, --liveness]}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: sen
spec:
  # Headless: a client then sees every replica. Behind one address its connection would reach just one.
  clusterIP: None
  selector: {app.kubernetes.io/component: sen}
  ports:
    - {name: grpc, port: 50052}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sen
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sen}
  minReplicas: 2
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
