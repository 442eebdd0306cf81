"""Usage: spark_job.py RESULT_FILE [--fail]. Sums the numbers below 1000 by remainder mod 7."""

import json
import os
import sys
from operator import add
from pathlib import Path

from pyspark import SparkContext  # type: ignore[import-not-found,unused-ignore]


def main() -> None:
    spark = SparkContext(appName="remainders")
    numbers = spark.parallelize(range(1000), 4)
    sums = numbers.map(lambda number: (number % 7, number)).reduceByKey(add, 3)
    places = numbers.mapPartitions(lambda _: [os.environ["CONTAINER_ID"]])
    result = {
        "application": spark.applicationId,
        "sums": [total for _, total in sorted(sums.collect())],
        "driver_container": os.environ.get("CONTAINER_ID"),
        "task_containers": places.collect(),
    }
    Path(sys.argv[1]).write_text(json.dumps(result))
    if "--fail" in sys.argv:
        sys.exit(17)
    spark.stop()


if __name__ == "__main__":
    main()
