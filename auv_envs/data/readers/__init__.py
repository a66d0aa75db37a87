"""From a log, in any format, to channels on a common clock."""
