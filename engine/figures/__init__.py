"""Results as Plotly figures, for the screens and the report alike."""
