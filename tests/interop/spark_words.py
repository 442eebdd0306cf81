"""Counts the words in one folder, and writes the counts to another."""

import sys
from operator import add

from pyspark import SparkContext

with SparkContext(appName="words") as spark:
    counts = (
        spark.textFile(sys.argv[1]).flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add)
    )
    counts.map(lambda pair: f"{pair[0]} {pair[1]}").saveAsTextFile(sys.argv[2])
    print(f"counted {counts.count()} different words")
