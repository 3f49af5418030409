"""`trafficsim fork` and `trafficsim diff`.

Glossary:
    original    the run that a fork is made from. It is replayed beside the fork, a tick ahead
    change      another action for one trip in one tick, or for everyone in a situation
    to part     to differ for the first time, in a decision, a light or a vehicle
    new         a question that the original has no answer to
"""
