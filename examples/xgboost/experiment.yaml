# heddle submit experiment.yaml --file train.py
meta:
  name: xgboost-example
  framework: XGBoost
  cmd: python3 train.py
spec:
  Master:
    resources: cpu=1,memory=1Gi
  Worker:
    replicas: 2
    resources: cpu=1,memory=1Gi
