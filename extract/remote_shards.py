from extract.cluster import RemoteShards as Workers

__all__ = ["Workers"]
