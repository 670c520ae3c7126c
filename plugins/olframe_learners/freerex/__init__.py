"""The algorithms of Cutkosky & Boahen (2017)."""
