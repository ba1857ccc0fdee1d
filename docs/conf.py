"""How Sphinx builds the manual: `make docs`."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tools"))

project = "Sampan"
extensions = ["api_reference", "myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3  # so that a link to a heading is spelled as on GitHub
default_role = "py:obj"  # `name` in a docstring is a link

add_module_names = False
autodoc_inherit_docstrings = False
autodoc_member_order = "alphabetical"
autodoc_typehints = "none"  # many are private aliases, which an editor expands and a page cannot
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "Sampan"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_domain_indices = False
html_show_copyright = False
html_use_index = False
