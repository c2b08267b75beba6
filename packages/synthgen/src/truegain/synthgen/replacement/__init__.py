"""Contextual word replacement: the generator that needs no key."""
