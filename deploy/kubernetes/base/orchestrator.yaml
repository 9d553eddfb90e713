apiVersion: apps/v1
kind: Deployment
metadata:
  name: orchestrator
spec:
  # They share the store's queue, and each takes over the other's runs.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: orchestrator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: orchestrator}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "50150"}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: orchestrator}
      containers:
        - name: service
          args: [serve, orchestrator]
          env:
            - {name: LCN_SEN_FIRST_TASK, value: nine-room}
          ports:
            - {name: grpc, containerPort: 50050}
            - {name: metrics, containerPort: 50150}
          # Once it has worked it stays in its Service, to tell callers which service is away.
          startupProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, orchestrator]}
          readinessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, orchestrator, --liveness]}
          livenessProbe:
            exec: {command: [python, -m, lcn_sen_services.probe, orchestrator, --liveness]}
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: orchestrator
spec:
  selector: {app.kubernetes.io/component: orchestrator}
  ports:
    - {name: grpc, port: 50050}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: orchestrator
spec:
  maxUnavailable: 1
  # One cannot start while a peer is away, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: orchestrator}
