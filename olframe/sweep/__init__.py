"""`compare`: learners × environments × seeds, on all cores or on a cluster."""
