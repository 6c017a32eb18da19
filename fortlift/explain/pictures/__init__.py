"""Each picture is an SVG that needs no style sheet, so that a notebook can show it as well as the page."""
