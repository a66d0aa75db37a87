"""One reader for each binary log format, each on that format's own library."""
