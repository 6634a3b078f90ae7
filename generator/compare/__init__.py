"""What has changed from one release of an SDK to another."""
