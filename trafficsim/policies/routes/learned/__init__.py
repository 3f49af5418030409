"""The learned navigator: its file of weights and skills, and its part in the route decision.

Its kernels, and a glossary, are in `engine/routing/learned`.
"""
