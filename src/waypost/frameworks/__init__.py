"""waypost inside your own agent: a guard for any message loop, and an adapter for each framework."""
