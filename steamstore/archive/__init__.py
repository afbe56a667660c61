"""Raw pages in zip files. The folders are described in steamstore.archive.folders."""
