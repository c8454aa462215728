"""Tables and charts, each defined once for the screens and the documents."""
