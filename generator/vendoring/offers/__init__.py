"""The generated files through which users and their build tools find what a package holds."""
