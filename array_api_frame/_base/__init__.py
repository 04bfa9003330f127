"""What every layer needs: dtypes, layouts, settings."""
