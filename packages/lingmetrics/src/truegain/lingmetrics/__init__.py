"""Measure how synthetic text differs from human text."""
