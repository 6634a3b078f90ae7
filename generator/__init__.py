"""sdkpack turns a vendor's prebuilt SDK into conda packages and wheels. See `generator.api`."""

__version__ = "0.1.0"
