"""Tables: their definitions, the published figures, and which runs fill each cell."""
