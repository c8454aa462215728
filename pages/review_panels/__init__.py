"""The Review screen's panels."""
