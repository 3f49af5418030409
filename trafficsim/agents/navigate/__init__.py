"""From a sentence to a route. A language model calls the tools, and search traces the path.

place        a junction, zone, landmark, street or skill
mention      a place's name, where it occurs in the sentence
stand-in     the plain name by which the model knows a mention
constraints  what a route must do: its start, its goal, the places to avoid and to pass, and its objective
skill        a stretch that a learned navigator has found to go well, which the search can take as one move
step         one call of a tool, with its result
"""
