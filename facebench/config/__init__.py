"""Settings, recipes, and what a run is asked to do."""
