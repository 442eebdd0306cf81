"""Usage: spark_steps_job.py FOLDER. For each file ask-N that appears there, it runs a shuffle and
writes answer-N, until it finds the file stop."""

import json
import os
import sys
import time
from operator import add
from pathlib import Path

from pyspark import SparkContext

folder = Path(sys.argv[1])
spark = SparkContext(appName="steps")
step = 0
while not (folder / "stop").exists():
    if not (folder / f"ask-{step}").exists():
        time.sleep(0.05)
        continue
    numbers = spark.parallelize(range(1000), 8)
    sums = numbers.map(lambda number: (number % 7, number)).reduceByKey(add, 3)
    places = numbers.mapPartitions(lambda _: [(os.environ["CONTAINER_ID"], os.environ["NM_HOST"])])
    answer = {
        "sums": [total for _, total in sorted(sums.collect())],
        "places": dict(places.collect()),
    }
    (folder / "answer").write_text(json.dumps(answer))
    (folder / "answer").rename(folder / f"answer-{step}")
    step += 1
spark.stop()
