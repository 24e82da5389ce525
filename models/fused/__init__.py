"""The default method: learned models over habits, ALPM's signals and what other users do."""
