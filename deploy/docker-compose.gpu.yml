# Builds the CUDA image and gives LCN and SEN a GPU. It needs the NVIDIA Container Toolkit.
#   docker compose -f docker-compose.yml -f deploy/docker-compose.gpu.yml up
x-cuda: &cuda
  image: ${LCN_SEN_IMAGE:-lcn-sen:cuda}

x-gpu: &gpu
  <<: *cuda
  environment:
    LCN_SEN_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  store:
    <<: *cuda
    build:
      args:
        TORCH_INDEX: ${TORCH_INDEX:-}
  lcn: *gpu
  sen: *gpu
  environment: *cuda
  orchestrator: *cuda
  dashboard: *cuda
