"""Trains the learned navigator in generations: runs make experience, and experience trains the next generation."""
