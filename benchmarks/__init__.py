"""Times sdkpack beside the tools that it replaces. Run benchmarks/run."""
