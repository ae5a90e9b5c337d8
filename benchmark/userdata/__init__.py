"""Users' own tables: reading them, fitting and saving a model, predicting, and checks that need no truth."""
