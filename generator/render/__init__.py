"""From a `Target` to files, through the templates."""
