"""Where and how code runs: executors, the cluster, compilation, vector lanes and late imports."""
