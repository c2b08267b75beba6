"""The human reference: matched samples, and the range that human text stays within."""
