"""Boosts trees on data that the replicas share out. Rank 0 also runs the tracker."""

import os

import numpy as np
import xgboost as xgb
from xgboost.tracker import RabitTracker

rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
host, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
if rank == 0:
    tracker = RabitTracker(n_workers=world, host_ip=host, port=port, sortby="task")
    tracker.start()

features = np.random.default_rng(rank).normal(size=(500, 4))
labels = features[:, 0] * features[:, 1] > 0
with xgb.collective.CommunicatorContext(
    dmlc_tracker_uri=host, dmlc_tracker_port=port, dmlc_task_id=str(rank), dmlc_retry=10
):
    data = xgb.DMatrix(features, labels)
    history: dict[str, dict[str, list[float]]] = {}
    settings = {"objective": "binary:logistic", "nthread": 1}
    xgb.train(settings, data, 10, evals=[(data, "all")], evals_result=history, verbose_eval=False)
    for loss in history["all"]["logloss"]:
        print(f"rank {rank} of {xgb.collective.get_world_size()}: loss {loss:.5f}")
if rank == 0:
    tracker.wait_for()
