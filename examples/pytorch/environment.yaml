# heddle env create environment.yaml
name: pytorch-cpu
kernelSpec:
  channels: [conda-forge]
  condaDependencies: [python=3.11, pytorch-cpu]
  pipDependencies: [tqdm]
