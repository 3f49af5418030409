"""Getting a driver's answers into the engine, by the run's clock. There is a dispatcher for each kind of driver."""
