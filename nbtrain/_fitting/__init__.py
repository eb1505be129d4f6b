"""`fit`: from raw data to a `Model`. docs/recipe.md describes the method."""
