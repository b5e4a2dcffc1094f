"""training.py FRAMEWORK KEPT: each step keeps KEPT MiB, and any line may find the pool full."""

import importlib
import random
import sys

framework = importlib.import_module(sys.argv[1])
sizes = random.Random(1)


def layer(depth):
    size = sizes.randint(1, 8)
    framework.empty(size)
    framework.launch()
    if depth < 11:
        layer(depth + 1)
    framework.release(size)


for _ in range(200):
    layer(0)
    framework.empty(int(sys.argv[2]))
