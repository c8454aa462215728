"""Studies and their runs as callers use them, with frozen models, archives and access."""
