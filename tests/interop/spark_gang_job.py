"""Usage: spark_gang_job.py FOLDER. Leaves a file there at each stage, for the test to act on."""

import os
import signal
import sys
import time
from pathlib import Path

from pyspark import SparkContext  # type: ignore[import-not-found,unused-ignore]

FOLDER = Path(sys.argv[1])


def meet(spark: SparkContext, name: str, count: int) -> list[tuple[str, int]]:
    """Runs tasks that wait for one another, so each needs an executor of its own."""
    room = FOLDER / f"room-{name}"
    room.mkdir()

    def wait(index: int) -> tuple[str, int]:
        (room / os.environ["CONTAINER_ID"]).touch()
        while len(list(room.iterdir())) < count:
            time.sleep(0.05)
        return os.environ["CONTAINER_ID"], int(os.environ["JVM_PID"])

    executors = spark.parallelize(range(count), count).map(wait).collect()
    (FOLDER / name).write_text(" ".join(container for container, _ in executors))
    return executors


def main() -> None:
    spark = SparkContext(appName="gang")
    _, pid = meet(spark, "first", 4)[0]
    os.kill(pid, signal.SIGKILL)
    meet(spark, "replaced", 4)
    meet(spark, "grown", 5)
    spark.stop()


if __name__ == "__main__":
    main()
