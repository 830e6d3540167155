"""Jobs for test_devices.py. The number of devices is fixed at start, so each has a process."""

import sys

import jax
import numpy as np
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

import ssljax
from ssljax import clusterreg, search
from ssljax.geometry.neighbors import nearest
from ssljax.runtime import programs


def lanes(devices=None):
    X, truth = make_blobs(90, n_features=4, centers=3, cluster_std=1.5, random_state=1)
    y = np.where(np.arange(90) < 12, truth, -1)
    config = clusterreg.Config(3, init="clusters", hidden_units=5, weight_decay=0.3)
    axes = {"lam": np.linspace(0.1, 1, 7)}  # Seven lanes do not divide among the devices.
    options = {"memberships": np.eye(3, dtype=np.float32)[truth], "n_neighbors": 5}
    found = search.grid(
        clusterreg, jax.random.key(0), X, y, config, axes, devices=devices, **options
    )
    return found.probabilities


def one_fit():
    X, truth = make_blobs(1003, n_features=4, centers=3, cluster_std=1.5, random_state=1)
    y, key = np.where(np.arange(1003) < 12, truth, -1), jax.random.key(0)
    config = clusterreg.Config(3, init="clusters", hidden_units=5, weight_decay=0.3)

    def fit(X):
        model = clusterreg.fit(key, X, y, config, clusterer="kmeans", n_clusters=3, n_neighbors=5)
        found = [nearest(key, X, 3, neighbor_search=s).distance for s in ("exact", "approximate")]
        return model.probabilities, *found

    program = jax.jit(fit).lower(X).compile()
    return np.hstack(program(X)), program.as_text()


def devices_used(chosen):
    """The numbers of those that hold any program's results, or any array that we place."""

    def watched(function):
        def call(*args, **named):
            found = function(*args, **named)
            used.update(device.id for x in jax.tree.leaves(found) for device in x.devices())
            return found

        return call

    used, jax.device_put = set(), watched(jax.device_put)
    programs.Program.run = watched(programs.Program.run)
    X, truth = make_blobs(300, n_features=4, centers=3, random_state=1)
    y = np.where(np.arange(300) < 12, truth, -1)
    tuned = ssljax.SemiSupervisedSearchCV(ssljax.SpreadingClassifier(), {"alpha": [0.5, 0.9]}, cv=2)
    for _ in ("compiled", "from the disk"):
        with jax.default_device(chosen), threadpool_limits(3):
            for model in (ssljax.ClusterRegClassifier(), ssljax.AutoClassifier(), tuned):
                assert model.fit(X, y).score(X, truth) > 0.9
            lanes()
        programs.forget()
    return sorted(used)


if __name__ == "__main__":
    job, output, *rest = sys.argv[1:]
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_disable_most_optimizations", True)
    jax.config.update("jax_num_cpu_devices", 2 if job == "hosts" else 4)
    if job == "hosts":
        jax.distributed.initialize(
            rest[0],
            num_processes=2,
            process_id=int(rest[1]),
            coordinator_bind_address=rest[0],
            cluster_detection_method="deactivate",
        )
    assert jax.device_count() == 4
    if job == "rows":
        with jax.set_mesh(jax.sharding.Mesh(jax.devices(), ("rows",))):
            result, text = one_fit()
        assert "f32[5,251]" in text, "each device should hold a quarter of the hidden units' rows"
    elif job == "chosen":
        result = devices_used(jax.devices()[2])
    else:
        result = lanes()
    np.save(output, result)
