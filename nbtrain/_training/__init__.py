"""`train`: one method on one network, in memory or over shards."""
