"""Work for tests that need a new process, which has compiled nothing and has its own flags."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from sklearn.datasets import make_blobs

from ssljax.estimators.catalog import ESTIMATORS
from ssljax.runtime import buckets

# Classes that touch, so that padding which leaked would move labels. No size is a bucket's.
X, TRUTH = make_blobs(200, n_features=3, centers=3 * np.eye(3), random_state=0)
Y = np.where(np.arange(200) < 18, TRUTH, -1)


def in_new_process(job, folder, *args, **environment):
    """What ``job(*args)`` returns there. Any warning but a deprecation is an error."""
    output = Path(folder, "result.pickle")
    shown = [f"-Wd::{kind}Warning" for kind in ("Deprecation", "PendingDeprecation", "Future")]
    command = [sys.executable, "-Werror", *shown, __file__, job.__name__, output, *args]
    subprocess.run(command, env=os.environ | environment, check=True, timeout=1800)
    return pickle.loads(output.read_bytes())


def answers(name):
    """Probabilities of the training rows and then of new rows, and the programs compiled."""
    compiled = []

    def listen(event, duration, **details):
        if event == "/jax/core/compile/backend_compile_duration":
            compiled.append(details["fun_name"])

    jax.monitoring.register_event_duration_secs_listener(listen)
    model = ESTIMATORS[name]().fit(X, Y)
    found = np.vstack([model.label_distributions_, model.predict_proba(X + 0.1)])
    jax.monitoring.unregister_event_duration_listener(listen)
    return found, compiled


def in_a_larger_bucket(*names):
    buckets._FEWEST_ROWS *= 2
    return {name: answers(name) for name in names}


def _on_the_signal(start, results, name):
    start.wait()
    results.put(answers(name)[0])


def eight_at_once(name):
    """Forked before JAX starts, to save eight imports."""
    context = multiprocessing.get_context("fork")
    start, results = context.Barrier(8), context.Queue()
    for _ in range(8):
        context.Process(target=_on_the_signal, args=(start, results, name)).start()
    return [results.get(timeout=300) for _ in range(8)], answers(name)


if __name__ == "__main__":
    job, output, *args = sys.argv[1:]
    Path(output).write_bytes(pickle.dumps(globals()[job](*args)))
