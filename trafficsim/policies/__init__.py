"""Drivers: whatever maps situations to actions."""
