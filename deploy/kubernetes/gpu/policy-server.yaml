apiVersion: apps/v1
kind: Deployment
metadata:
  name: policy-server
spec:
  # The old pod goes first: with no GPU to spare, a new one would wait for ever.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: service
          # A name of its own, so that an `images` entry can move it apart from the CPU image.
          image: lcn-sen-cuda:0.3.0
          env:
            - {name: LCN_SEN_DEVICE, value: cuda}
            # GKE mounts the driver's libraries here, and does not tell the loader.
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
          resources:
            requests: {memory: 2Gi}
            limits: {memory: 4Gi, nvidia.com/gpu: 1}
