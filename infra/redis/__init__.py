"""Redis, which holds the truth. `docs/storage.md` lists its keys."""
