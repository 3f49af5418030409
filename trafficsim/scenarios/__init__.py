"""What a run is made from: the schema, the grid builder, demand, and the bundled cities."""
