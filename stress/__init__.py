"""Stress runs that take too long for the tests. Each program reports a failure through its exit status."""
