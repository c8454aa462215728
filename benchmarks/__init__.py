"""Side-by-side timings and simulations. Run them on an otherwise idle machine."""
