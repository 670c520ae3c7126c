"""The algorithms of Gaillard & Wintenberger (2018)."""
