"""Selection diagrams, and whether and how an effect follows from the studies at hand."""
