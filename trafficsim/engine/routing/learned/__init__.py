"""The learned navigator's kernels. Only a run that has that navigator compiles them.

Glossary:
    step    one road, with the exit taken at its end or with the arrival there. It is `road << EXIT_BITS | exit`
    plan    the steps from a vehicle to its goal
    critic  a network that tells how long a step will take, and from that the chance of a timely arrival
    price   the critic's time for a step when it isn't known how or when a vehicle will get there
    check   one look at a vehicle's plan: it is scored, and then kept, repaired or made afresh
    skill   a stretch of several steps that has often gone well, which the search takes as one
"""
