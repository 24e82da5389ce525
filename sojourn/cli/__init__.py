"""The command line. Commands import what they run on first use, so `--help` stays instant."""
