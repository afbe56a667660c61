"""Reading what is stored: search, analysis and exports."""
