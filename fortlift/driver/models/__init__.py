"""Builds and runs StableHLO models."""
