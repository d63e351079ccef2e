"""Keeps the centers of a stream right in any order. docs/architecture.md, under "Streams", describes the method."""
