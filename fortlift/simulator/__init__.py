"""Simulators that run exactly the files that fortlift emits."""
