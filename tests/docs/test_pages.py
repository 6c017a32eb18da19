"""The manual's commands print what it says, its Fortran is the examples', and its links lead somewhere."""

import pytest

from tests.docs import transcripts
from tests.docs.ellipses import is_excerpt
from tests.docs.pages import PAGES, broken_links, excerpts, name_of
from tests.support import EXAMPLES


@pytest.mark.parametrize("page", transcripts.TRANSCRIPTS, ids=name_of)
def test_commands_print_what_the_page_says(page, tmp_path):
    complaints = transcripts.complaints(transcripts.run(page.read_text(), tmp_path))
    assert not complaints, "\n\n".join(
        [*complaints, f"If that is right: python -m tests.docs --update {name_of(page)}"]
    )


@pytest.mark.parametrize("page", [page for page in PAGES if excerpts(page, EXAMPLES)], ids=name_of)
def test_quoted_fortran_is_in_the_example(page):
    for code, source in excerpts(page, EXAMPLES):
        assert is_excerpt(code, source.read_text()), f"{source.name} does not hold:\n{code}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    assert broken_links(page) == []
