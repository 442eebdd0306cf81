# Push this folder to a git repository, put its URL below, create the environment, and then:
# heddle submit experiment.yaml
meta:
  name: pytorch-example
  framework: PyTorch
  cmd: python $(CODE_PATH)/current/train.py
environment:
  name: pytorch-cpu
code:
  syncMode: git
  git:
    url: https://git.example.com/pytorch-example.git
spec:
  Master:
    resources: cpu=1,memory=2Gi
  Worker:
    resources: cpu=1,memory=2Gi
