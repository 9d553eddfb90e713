# Merged into each of the six Deployments.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # A Service named lcn-sen would otherwise set LCN_SEN_PORT to a URL.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: service
          image: lcn-sen:0.3.0
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: LCN_SEN_TOKEN
              valueFrom:
                secretKeyRef: {name: lcn-sen, key: token}
            - name: LCN_SEN_READ_TOKEN
              valueFrom:
                secretKeyRef: {name: lcn-sen, key: read-token, optional: true}
          # The probes are commands because the kubelet's own gRPC probe cannot speak TLS.
          startupProbe: {periodSeconds: 3, timeoutSeconds: 10, failureThreshold: 60}
          readinessProbe: {periodSeconds: 5, timeoutSeconds: 10, failureThreshold: 2}
          livenessProbe: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 3}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
