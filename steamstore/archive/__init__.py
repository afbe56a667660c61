"""Raw pages in zip files, kept so that they can be parsed again. `folders` describes the layout."""
