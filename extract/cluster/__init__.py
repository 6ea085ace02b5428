"""Sampling and counting on a Dask cluster."""

from extract.cluster.connection import Cluster, connect
from extract.cluster.shards import RemoteShards

__all__ = ["Cluster", "RemoteShards", "connect"]
