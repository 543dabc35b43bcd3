"""How long a refinement takes as several tasks. docs/nodes.md explains the terms."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

BATCH = 256
POSE_BYTES = 104  # of each particle, in the state
BYTES_WORTH_A_PARTICLE = 1e8  # as in src/jobs/tasks/leader.cpp


@dataclass(frozen=True)
class Terms:
    """CPU-seconds and bytes, in one box."""

    box: int
    particle: float  # aligning and inserting one, once
    serial: float  # the leader's own work in a round
    ending: float  # and after the last
    exchange: float  # packing and adding in a round, for the leader and one follower
    sums: float  # bytes that a follower writes in a round
    state: float  # and that the leader does, without the particles' poses


def extrapolated(small: Terms, large: Terms, box: int) -> Terms:
    """A particle costs a search, whatever the box, and then by its pixels. The rest goes by voxels."""
    by_pixel = (large.particle - small.particle) / (large.box**2 - small.box**2)
    particle = large.particle + max(0, by_pixel) * (box**2 - large.box**2)
    return Terms(box, particle, *(term * (box / large.box) ** 3 for term in astuple(large)[2:]))


@dataclass(frozen=True)
class Cluster:
    tasks: int
    threads: int  # of each
    storage: float  # bytes a second, for all together
    link: float  # and for one
    serial_threads: int = 1  # that the leader's own work keeps busy
    has_images_in_memory: bool = False


@dataclass(frozen=True)
class Times:
    """Seconds."""

    shares: float
    leader: float
    exchange: float
    images: float

    @property
    def total(self) -> float:
        return self.shares + self.leader + self.exchange + self.images


def tasks_in_round(terms: Terms, particles: int, state: float, cluster: Cluster) -> int:
    # The leader counts both halves' sums, with the empty corners that are never written.
    exchanging = (state + 3.5 * terms.sums) / BYTES_WORTH_A_PARTICLE
    useful = int(math.sqrt(particles / cluster.threads / exchanging))
    return min(cluster.tasks, math.ceil(particles / BATCH), max(2, useful))


def exchange_seconds(terms: Terms, tasks: int, state: float, cluster: Cluster) -> float:
    followers = tasks - 1
    if followers == 0:
        return 0
    slices = 2 * terms.sums if followers > 2 else 0
    through_storage = tasks * state + 2 * followers * terms.sums + 2 * slices
    one_after_another = 2 * state + 2 * terms.sums + slices
    return terms.exchange + max(through_storage / cluster.storage, one_after_another / cluster.link)


def predict(rounds: Sequence[tuple[int, Terms]], cluster: Cluster) -> Times:
    """`rounds` has the particles and the terms of each iteration, and then of the reconstruction."""
    count, last = rounds[-1]
    shares, leader, exchange = 0.0, last.ending, 0.0
    for particles, terms in rounds:
        state = terms.state + POSE_BYTES * count
        tasks = tasks_in_round(terms, particles, state, cluster)
        shares += particles / tasks * terms.particle / cluster.threads
        leader += terms.serial
        exchange += exchange_seconds(terms, tasks, state, cluster)
    # All are checked once. A node then keeps its share of each sample in memory.
    images = 0 if cluster.has_images_in_memory else count + sum({particles for particles, _ in rounds})
    reading = images * 4 * last.box**2 / min(cluster.storage, cluster.tasks * cluster.link)
    return Times(shares, leader / cluster.serial_threads, exchange, reading)
