"""Models of time to an event, with competing risks: each gives a whole curve."""
