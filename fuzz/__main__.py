"""Runs one target on seed after seed. A failure or a crash names its seed."""

import argparse
import faulthandler
import random
import time
from collections import Counter
from itertools import count

from fuzz.targets import TARGETS

HANG_SECONDS = 20

parser = argparse.ArgumentParser("python -m fuzz", description=__doc__)
parser.add_argument("target", choices=TARGETS)
parser.add_argument("--seconds", type=float, default=600)
parser.add_argument("--seed", type=int, default=0, help="the first")
options = parser.parse_args()

outcomes, end = Counter(), time.monotonic() + options.seconds
for seed in count(options.seed):
    if seed % 100 == 0 or seed == options.seed:
        if time.monotonic() > end:
            break
        print(f"\rfrom seed {seed}", end="", flush=True)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    try:
        outcomes[TARGETS[options.target](random.Random(seed))] += 1
    except BaseException:
        print(f"\nseed {seed} failed")
        raise
print(f"\n{options.target}: {outcomes.total():,} inputs, {dict(outcomes)}")
