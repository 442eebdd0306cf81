"""Fits a line with MultiWorkerMirroredStrategy."""

import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
rank = strategy.cluster_resolver.task_id
features = tf.random.normal((256, 4), seed=rank)
targets = tf.reduce_sum(features, axis=1, keepdims=True)
with strategy.scope():
    weights = tf.Variable(tf.zeros((4, 1)), aggregation=tf.VariableAggregation.MEAN)


def step() -> tf.Tensor:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((features @ weights - targets) ** 2)
    weights.assign_sub(0.1 * tape.gradient(loss, weights))
    return loss


train = tf.function(lambda: strategy.reduce("MEAN", strategy.run(step), axis=None))
for _ in range(10):
    print(f"rank {rank} of {strategy.num_replicas_in_sync}: loss {train():.5f}")
