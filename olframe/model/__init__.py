"""Learning from Python data: `Model`, `learn` and `aggregate`."""
