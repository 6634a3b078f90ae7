"""The plain data that the other packages exchange: platforms, plans and package records."""
