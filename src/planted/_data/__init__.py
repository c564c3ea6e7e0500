"""Where data is held and read: input adapters, chunks, the thread pool, Dask and devices."""
