"""JAX programs, one for each argument."""

import os
import sys

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
os.environ["JAX_PLATFORMS"] = os.environ.get("DEVICE", "cuda")

import jax
import jax.numpy as jnp


def train():
    data = jnp.linspace(0, 1, 256 * 256).reshape(256, 256)
    gradient = jax.jit(jax.grad(lambda weights: jnp.mean((jnp.tanh(data @ weights) - data) ** 2)))
    weights = jnp.eye(256)
    for _ in range(10):
        weights -= 0.1 * gradient(weights)
    print(float(weights.sum()))


def overflow():
    import plant

    array = jnp.zeros(1024, dtype=jnp.uint8).block_until_ready()
    plant.poke(array.unsafe_buffer_pointer() + 1024)


globals()[sys.argv[1]]()
