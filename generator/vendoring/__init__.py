"""The vendoring engine: unpack an SDK, lay it out, relink it and check the result.

Rendered recipes carry a copy of this package, so it uses relative imports and only libraries
that both PyPI and conda-forge have. `stage.py` shows the whole job.
"""
